---
- name: Check the input and download the sources
  edgelab.testbed.measure:
    suite: "{{ __measure_suite }}"
    step: check
  register: __measure_checked
