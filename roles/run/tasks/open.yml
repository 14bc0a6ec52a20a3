---
- name: Open the run's results folder  # noqa: run-once[task]
  edgelab.testbed.run:
    step: open
    opened: "{{ __run_opened | default(omit) }}"
  register: __run_opened
  run_once: true
