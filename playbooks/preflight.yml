---
- name: Select the devices
  hosts: all:localhost
  gather_facts: false
  strategy: linear
  roles:
    - edgelab.testbed._run

# Every outlet is claimed before any is switched, so that two hosts on one are both known.
- name: Claim each outlet
  hosts: "{{ testbed_hosts | default('testbed') }}"
  gather_facts: false
  strategy: linear
  tasks:
    - name: Read the inventory
      edgelab.testbed._trial:
        step: claim_outlet
      register: __preflight_claimed

- name: Check each device  # noqa: run-once[play]
  hosts: "{{ testbed_hosts | default('testbed') }}"
  gather_facts: false
  strategy: free
  tasks:
    - name: Start the lab device
      ansible.builtin.include_role:
        name: edgelab.testbed._lab
      when: __preflight_claimed.is_lab

    - name: Pass the checks
      edgelab.testbed._trial:
        step: preflight
      become: true
