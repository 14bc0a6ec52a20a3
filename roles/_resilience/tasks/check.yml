---
- name: Check the bench and the experiment
  edgelab.testbed._trial:
    step: check
    provision: "{{ __resilience_provision | default([]) }}"
  become: true
  register: __resilience_checked

- name: Trust its host key
  ansible.builtin.import_tasks: trust.yml
  vars:
    __resilience_ssh_args: "{{ __resilience_checked.ssh_args }}"

- name: Open the run
  ansible.builtin.import_role:
    name: edgelab.testbed._run
    tasks_from: open

- name: Record the plan
  edgelab.testbed._trial:
    step: record_plan
    run: "{{ __run_opened }}"
    provision: "{{ __resilience_checked.provision }}"
  when: not ansible_check_mode
