---
- name: Sweep the device
  block:
    - name: Start the lab device
      ansible.builtin.include_role:
        name: edgelab.testbed._lab

    - name: Prepare the device
      ansible.builtin.include_role:
        name: "{{ __sweep_role }}"
      loop: "{{ __sweep_checked.prepare }}"
      loop_control:
        loop_var: __sweep_role

    - name: Sweep the update
      edgelab.testbed._sweep:
        step: sweep
        run: "{{ __run_opened }}"
        # Callbacks can see a task's arguments.
        site: "{{ __lab_site }}"
      become: true

  rescue:
    - name: Record why this device stopped
      edgelab.testbed._sweep:
        step: record_stop
        run: "{{ __run_opened }}"
        cause: "{{ ansible_failed_result }}"
