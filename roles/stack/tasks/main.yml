---
- name: Install the stack
  edgelab.testbed.provision:
    step: stack
    with_kernel: "{{ __stack_with_kernel | default(false) }}"
  become: true
  timeout: 7200
