---
- name: Remove the containers
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Remove each platform's container
      ansible.builtin.command:
        argv:
          - "{{ ansible_playbook_python }}"
          - "{{ playbook_dir }}/../../tests/support/containers.py"
          - remove
          - "{{ item.name }}"
          - "{{ item.image }}"
      loop: "{{ molecule_yml.platforms }}"
      changed_when: true
