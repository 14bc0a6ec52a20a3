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
    - name: Check the input and open the run
      ansible.builtin.import_role:
        name: edgelab.testbed._recover
        tasks_from: check

- name: Ask every device for its status
  hosts: "{{ testbed_hosts | default('testbed') }}"
  gather_facts: false
  strategy: linear
  tasks:
    - name: Start the lab device
      ansible.builtin.include_role:
        name: edgelab.testbed._lab
      when: __recover_checked.is_lab

    - name: Ask the device for its status
      edgelab.testbed._recover:
        step: status
        run: "{{ __run_opened }}"
      become: true

- name: Report
  hosts: "{{ testbed_hosts | default('testbed') }}"
  gather_facts: false
  strategy: linear
  tasks:
    - name: Close the run
      ansible.builtin.import_role:
        name: edgelab.testbed._run
        tasks_from: close
      check_mode: false
