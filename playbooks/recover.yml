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

- name: Examine every device
  hosts: "{{ testbed_hosts | default('testbed') }}"
  gather_facts: false
  strategy: linear
  roles:
    - edgelab.testbed._recover

- name: Queue the damaged devices
  hosts: "{{ '!all' if ansible_check_mode else testbed_hosts | default('testbed') }}"
  gather_facts: false
  strategy: linear
  tasks:
    - name: Queue the device for repair
      ansible.builtin.group_by:
        key: __recover_damaged
      when: __recover_examined.status == 'damaged'
      changed_when: false

- name: Repair one damaged device, then batches
  hosts: "{{ groups.__recover_damaged | default('!all') }}"
  gather_facts: false
  strategy: linear
  # The group is in the order in which the examinations happened to end.
  order: sorted
  serial: [1, 4, 20]
  tasks:
    - name: Repair the device
      edgelab.testbed._recover:
        step: repair
        run: "{{ __run_opened }}"
      become: true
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
      check_mode: false
