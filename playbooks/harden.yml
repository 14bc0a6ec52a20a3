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
        roles: [harden]
      register: __harden_checked

    - name: Check the hardening's variables
      ansible.builtin.import_role:
        name: edgelab.testbed.harden
        tasks_from: check

- name: Harden one device, then batches, until one fails
  hosts: "{{ testbed_hosts | default('testbed') }}"
  gather_facts: false
  strategy: linear
  serial: [1, 4, 20]
  any_errors_fatal: true
  roles:
    - role: edgelab.testbed._lab
      when: __harden_checked.is_lab
      tags: [always]
    - role: edgelab.testbed.harden
