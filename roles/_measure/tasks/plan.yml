---
- name: Open the run
  ansible.builtin.import_role:
    name: edgelab.testbed._run
    tasks_from: open

- name: Record the plan
  edgelab.testbed._measure:
    step: record_plan
    suite: "{{ __measure_suite }}"
    run: "{{ __run_opened }}"
  when: not ansible_check_mode
