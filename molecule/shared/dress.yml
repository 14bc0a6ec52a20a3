---
- name: Dress the containers
  hosts: all
  gather_facts: false
  tasks:
    - name: Give the container its distro's marks, a pending update and a kernel
      ansible.builtin.raw: |
        set -e
        {{ lookup('ansible.builtin.file', 'dress.sh') }}
        as_{{ group_names | first }}
      args:
        executable: /bin/sh
      changed_when: true
