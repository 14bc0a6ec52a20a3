---
# Consent comes first, and the run opens last: a refusal leaves nothing behind.
- name: Check the bench and the experiment
  edgelab.testbed._trial:
    step: check
    provision: "{{ __study_provision }}"
  become: true

- name: Check the names of the variables for provisioning
  edgelab.testbed._run:
    step: check_inventory
    roles: [stack, kernel]

- name: Check their values
  ansible.builtin.include_role:
    name: "{{ __study_role }}"
    tasks_from: check
  loop: "{{ __study_provision }}"
  loop_control:
    loop_var: __study_role

- name: Check the input for the measurements
  ansible.builtin.include_role:
    name: edgelab.testbed._measure
    tasks_from: check
  loop: [benchmark, pqc]
  loop_control:
    loop_var: __measure_suite

- name: Open the run, and plan the trials
  ansible.builtin.import_role:
    name: edgelab.testbed._resilience
    tasks_from: check
  vars:
    __resilience_provision: "{{ __study_provision }}"

- name: Plan the measurements
  ansible.builtin.include_role:
    name: edgelab.testbed._measure
    tasks_from: plan
  loop: [benchmark, pqc]
  loop_control:
    loop_var: __measure_suite
