---
- name: Check the input
  edgelab.testbed._sweep:
    step: check
  register: __sweep_checked

- name: Open the run
  ansible.builtin.import_role:
    name: edgelab.testbed._run
    tasks_from: open
