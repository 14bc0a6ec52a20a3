---
- name: Study the device
  block:
    - name: Start the lab device
      ansible.builtin.include_role:
        name: edgelab.testbed._lab
      when: __resilience_checked.is_lab

    - name: Refuse a kernel that cannot be had, before any change
      ansible.builtin.import_role:
        name: edgelab.testbed.kernel
        tasks_from: preflight
      when: __resilience_checked.provision is truthy

    - name: Provision the device
      ansible.builtin.include_role:
        name: "{{ __study_role }}"
      loop: "{{ __resilience_checked.provision }}"
      loop_control:
        loop_var: __study_role

    - name: Measure the device
      ansible.builtin.include_role:
        name: edgelab.testbed._measure
      loop: [benchmark, pqc]
      loop_control:
        loop_var: __measure_suite

    - name: Cut the power in mid-update
      ansible.builtin.include_role:
        name: edgelab.testbed._resilience
      vars:
        # Every trial starts from a new image, which lacks the benchmarks' tools. So must the control.
        __resilience_restore_first: true

  rescue:
    - name: Record why this device stopped
      edgelab.testbed._trial:
        step: record_stop
        run: "{{ __run_opened }}"
        cause: "{{ ansible_failed_result }}"
