---
- name: Choose the missing packages, in versions that leave the update pending
  edgelab.testbed._provision:
    step: plan_packages
    updater: "{{ __stack_device.updater }}"
    names: "{{ __stack_names }}"
    if_offered: "{{ __stack_names_if_offered }}"
    commands: "{{ __stack_commands }}"
  register: __stack_plan
