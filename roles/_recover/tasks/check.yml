---
- name: Check the input
  edgelab.testbed._recover:
    step: check
  register: __recover_checked

# The report is the whole point of --check.
- name: Open the run
  ansible.builtin.import_role:
    name: edgelab.testbed._run
    tasks_from: open
  check_mode: false
