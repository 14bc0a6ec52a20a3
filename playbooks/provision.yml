---
- name: Select the devices
  hosts: all:localhost
  gather_facts: false
  strategy: linear
  tags: [always]
  roles:
    - edgelab.testbed._run

- name: Check the input before any device is touched
  hosts: "{{ testbed_hosts | default('testbed') }}"
  gather_facts: false
  strategy: linear
  any_errors_fatal: true
  tags: [always]
  tasks:
    - name: Check the inventory
      edgelab.testbed._run:
        step: check_inventory
        roles: [stack, kernel]
      register: __provision_checked

    - name: Check the stack's variables
      ansible.builtin.import_role:
        name: edgelab.testbed.stack
        tasks_from: check

    - name: Check the kernel's variables
      ansible.builtin.import_role:
        name: edgelab.testbed.kernel
        tasks_from: check

- name: Provision the devices  # noqa: run-once[play]
  hosts: "{{ testbed_hosts | default('testbed') }}"
  gather_facts: false
  strategy: free
  tasks:
    - name: Start the lab device
      ansible.builtin.import_role:
        name: edgelab.testbed._lab
      when: __provision_checked.is_lab
      tags: [always]

    - name: Refuse a kernel series that is not offered, before any change
      ansible.builtin.import_role:
        name: edgelab.testbed.kernel
        tasks_from: preflight

    - name: Install the stack
      ansible.builtin.import_role:
        name: edgelab.testbed.stack

    - name: Set the kernel
      ansible.builtin.import_role:
        name: edgelab.testbed.kernel
