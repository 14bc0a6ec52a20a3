---
- name: Cut the power in mid-update
  ansible.builtin.import_playbook: playbooks/resilience.yml
