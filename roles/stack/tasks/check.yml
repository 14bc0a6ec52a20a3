---
- name: Check the stack's variables
  edgelab.testbed._provision:
    step: read_variables
    role: stack
  register: __stack
