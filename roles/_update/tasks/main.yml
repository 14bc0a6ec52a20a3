---
- name: Start the lab device
  ansible.builtin.include_role:
    name: edgelab.testbed._lab
  when: __update_checked.is_lab

- name: Examine the device, and download its update
  edgelab.testbed._update:
    step: survey
    run: "{{ __run_opened }}"
  become: true
  register: __update_surveyed

- name: Queue the device for its wave
  ansible.builtin.group_by:
    key: __update_{{ __update_surveyed.queue }}
  when: __update_surveyed.queue is not none
  changed_when: false
