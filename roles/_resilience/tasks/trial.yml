---
- name: Restore the starting state, unless the gate is out of reach
  edgelab.testbed._trial:
    step: restore
    run: "{{ __run_opened }}"
    number: "{{ __resilience_trial }}"
    provision: "{{ __resilience_checked.provision }}"
  become: true
  register: __resilience_restored

- name: Trust its host key
  ansible.builtin.import_tasks: trust.yml
  vars:
    __resilience_ssh_args: "{{ __resilience_restored.ssh_args }}"

- name: Prepare the device again
  ansible.builtin.include_role:
    name: "{{ __resilience_role }}"
  loop: "{{ __resilience_restored.prepare }}"
  loop_control:
    loop_var: __resilience_role

- name: Cut the power in mid-update and follow the recovery
  edgelab.testbed._trial:
    step: run_trial
    run: "{{ __run_opened }}"
    number: "{{ __resilience_trial }}"
  become: true
  when: not (__resilience_restored.again or __resilience_restored.is_stopped)
  register: __resilience_cut

- name: Replace a trial that did not count
  ansible.builtin.include_tasks: trial.yml
  when: __resilience_restored.again or __resilience_cut.again | default(false)
