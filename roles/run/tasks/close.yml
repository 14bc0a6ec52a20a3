---
- name: Hand the records to ansible-runner  # noqa: run-once[task]
  edgelab.testbed.run:
    step: publish
    opened: "{{ __run_opened }}"
  run_once: true

- name: Sum up the results  # noqa: run-once[task]
  edgelab.testbed.run:
    step: close
    opened: "{{ __run_opened }}"
  run_once: true
