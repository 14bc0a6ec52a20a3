---
- name: Open the run
  ansible.builtin.import_role:
    name: edgelab.testbed.run
    tasks_from: open

- name: Record the plan
  edgelab.testbed.measure:
    suite: "{{ __measure_suite }}"
    step: plan
    run: "{{ __run_opened }}"
  when: not ansible_check_mode
