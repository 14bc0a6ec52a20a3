---
- name: Start the containers
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Start each platform's container
      ansible.builtin.command:
        argv:
          - "{{ ansible_playbook_python }}"
          - "{{ playbook_dir }}/../../tests/support/containers.py"
          - start
          - "{{ item.name }}"
          - "{{ item.image }}"
      loop: "{{ molecule_yml.platforms }}"
      changed_when: true
