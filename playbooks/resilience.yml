---
- name: Select the devices
  hosts: all:localhost
  gather_facts: false
  strategy: linear
  roles:
    - edgelab.testbed._run

- name: Check the input before any device is touched
  hosts: "{{ testbed_hosts | default('testbed') }}"
  gather_facts: false
  strategy: linear
  any_errors_fatal: true
  tasks:
    - name: Check the bench and open the run
      ansible.builtin.import_role:
        name: edgelab.testbed._resilience
        tasks_from: check

- name: Cut the power in mid-update  # noqa: run-once[play]
  hosts: "{{ testbed_hosts | default('testbed') }}"
  gather_facts: false
  strategy: free
  roles:
    - role: edgelab.testbed._resilience
      when: not ansible_check_mode

- name: Report
  hosts: "{{ testbed_hosts | default('testbed') }}"
  gather_facts: false
  strategy: linear
  tasks:
    - name: Close the run
      ansible.builtin.import_role:
        name: edgelab.testbed._run
        tasks_from: close
