---
# Internal: the flow of benchmark, pqc and runtimes, which each set __measure_suite.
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
    - name: Check the input
      ansible.builtin.import_role:
        name: edgelab.testbed._measure
        tasks_from: check

    - name: Open the run
      ansible.builtin.import_role:
        name: edgelab.testbed._measure
        tasks_from: plan

- name: Measure the devices  # noqa: run-once[play]
  hosts: "{{ testbed_hosts | default('testbed') }}"
  gather_facts: false
  strategy: free
  roles:
    - edgelab.testbed._measure

- name: Report
  hosts: "{{ testbed_hosts | default('testbed') }}"
  gather_facts: false
  strategy: linear
  tasks:
    - name: Close the run
      ansible.builtin.import_role:
        name: edgelab.testbed._run
        tasks_from: close
