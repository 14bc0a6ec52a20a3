---
- name: Start the lab device
  ansible.builtin.include_role:
    name: edgelab.testbed._lab
  when: __recover_checked.is_lab

- name: Examine the device
  edgelab.testbed._recover:
    step: examine
    run: "{{ __run_opened }}"
  become: true
  register: __recover_examined
