---
- name: Repair the interrupted upgrade
  hosts: all
  gather_facts: false
  tasks:
    - name: Assemble the apt updater's script
      ansible.builtin.command:
        argv: ["{{ ansible_playbook_python }}", "-"]
        stdin: |
          from ansible_collections.edgelab.testbed.plugins.plugin_utils._updaters.script import assemble
          print(assemble("apt", {}, "repair"))
      environment:
        PYTHONPATH: "{{ lookup('ansible.builtin.config', 'COLLECTIONS_PATHS') | first }}"
      delegate_to: localhost
      register: updater
      changed_when: false

    - name: Climb the repair ladder
      ansible.builtin.raw: "{{ updater.stdout }}"
      args:
        executable: /bin/sh
      register: repair
      changed_when: repair.stdout_lines | select('match', 'step ') | list | length > 0
