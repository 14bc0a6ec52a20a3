---
- name: Hand the records to ansible-runner  # noqa: run-once[task]
  edgelab.testbed._run:
    step: publish_records
    run: "{{ __run_opened }}"
  run_once: true

- name: Sum up the results  # noqa: run-once[task]
  edgelab.testbed._run:
    step: summarize_run
    run: "{{ __run_opened }}"
  run_once: true
