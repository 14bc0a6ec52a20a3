---
- name: Update the device, and watch it
  edgelab.testbed._update:
    step: install
    run: "{{ __run_opened }}"
    survey: "{{ __update_surveyed }}"
  become: true
