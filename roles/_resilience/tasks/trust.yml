---
- name: Trust the host key that a restore has brought
  ansible.builtin.set_fact:
    ansible_ssh_args: "{{ __resilience_ssh_args }}"
  when: __resilience_ssh_args | default(none) is truthy
