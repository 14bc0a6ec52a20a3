---
- name: Check the input
  edgelab.testbed._update:
    step: check
  register: __update_checked

- name: Check the tested run  # noqa: run-once[task]
  edgelab.testbed._update:
    step: read_tested_run
    checked: "{{ __update_checked_by_host }}"
  run_once: true

# The plan for each device is the whole point of --check.
- name: Open the run
  ansible.builtin.import_role:
    name: edgelab.testbed._run
    tasks_from: open
  check_mode: false

- name: Say what is rolled out  # noqa: run-once[task]
  edgelab.testbed._update:
    step: read_tested_run
    checked: "{{ __update_checked_by_host }}"
    run: "{{ __run_opened }}"
  run_once: true
