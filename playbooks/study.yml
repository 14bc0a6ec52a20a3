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
    - name: Check every part's input and open the run
      ansible.builtin.import_role:
        name: edgelab.testbed._study
        tasks_from: check

- name: Provision, measure, and cut the power  # noqa: run-once[play]
  hosts: "{{ testbed_hosts | default('testbed') }}"
  gather_facts: false
  strategy: free
  roles:
    - role: edgelab.testbed._study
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
