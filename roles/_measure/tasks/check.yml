---
- name: Check the input and download the sources
  edgelab.testbed._measure:
    step: check
    suite: "{{ __measure_suite }}"
  register: __measure_checked
