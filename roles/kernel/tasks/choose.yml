---
- name: Check the variables
  ansible.builtin.import_tasks: check.yml

- name: Wait until the device is ready, and detect its distro
  edgelab.testbed._provision:
    step: survey
  register: __kernel_device

- name: Load the kernel packages of the distro's family
  ansible.builtin.include_vars: "{{ __kernel_device.family }}.yml"

- name: Load the distro's own kernel packages
  ansible.builtin.include_vars: "{{ __kernel_device.distro }}.yml"
  when: (role_path ~ '/vars/' ~ __kernel_device.distro ~ '.yml') is file

- name: Choose the kernel's package
  edgelab.testbed._provision:
    step: plan_kernel
    updater: "{{ __kernel_device.updater }}"
    series: "{{ __kernel.series }}"
    names: "{{ __kernel_packages }}"
    advice: "{{ __kernel_advice }}"
  register: __kernel_plan
  when: not __kernel_is_nixos

- name: Choose NixOS's kernel
  edgelab.testbed._provision:
    step: plan_nixos_kernel
    series: "{{ __kernel.series }}"
  register: __kernel_nixos_plan
  when: __kernel_is_nixos
