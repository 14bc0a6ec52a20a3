---
- name: Undo harden_boot
  ansible.builtin.import_tasks: stock_boot.yml

- name: Remove the hardening's files
  edgelab.testbed._provision:
    step: run_script
    files: [made.sh, remove.sh]
    touches: "{{ __harden_device.files | list }}"
  when: "'files' in __harden_device.has"
