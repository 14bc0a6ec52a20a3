---
- name: Check the kernel's variables
  edgelab.testbed._provision:
    step: read_variables
    role: kernel
  register: __kernel
