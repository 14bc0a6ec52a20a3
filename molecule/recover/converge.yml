---
- name: Repair the interrupted upgrade
  ansible.builtin.import_playbook: edgelab.testbed.recover
  vars:
    testbed_hosts: all
    testbed_results_dir: "{{ lookup('ansible.builtin.env', 'MOLECULE_EPHEMERAL_DIRECTORY') }}/results"
