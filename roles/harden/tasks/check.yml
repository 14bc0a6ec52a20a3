---
- name: Check the hardening's variables
  edgelab.testbed._provision:
    step: read_variables
    role: harden
  register: __harden
