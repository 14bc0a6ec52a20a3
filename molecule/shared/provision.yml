---
- name: Provision the containers
  ansible.builtin.import_playbook: edgelab.testbed.provision
  vars:
    testbed_hosts: all
    ansible_user: root
