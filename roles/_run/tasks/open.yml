---
- name: Open the run's results folder  # noqa: run-once[task]
  edgelab.testbed._run:
    step: open_run
    run: "{{ __run_opened | default(omit) }}"
  register: __run_opened
  run_once: true
