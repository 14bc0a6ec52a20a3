---
- name: Sum up the results  # noqa: run-once[task]
  edgelab.testbed.run:
    step: close
    opened: "{{ __run_opened }}"
  run_once: true
