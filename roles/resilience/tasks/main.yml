---
- name: Run the experiment
  block:
    - name: Start the lab device
      ansible.builtin.include_role:
        name: edgelab.testbed.lab
      when: __resilience_checked.is_lab

    - name: Find where to begin
      edgelab.testbed.trial:
        step: begin
        run: "{{ __run_opened }}"
      become: true
      register: __resilience_left

    - name: Trust its host key
      ansible.builtin.import_tasks: trust.yml
      vars:
        __resilience_ssh_args: "{{ __resilience_left.ssh_args }}"

    - name: Prepare the device
      ansible.builtin.include_role:
        name: "{{ __resilience_role }}"
      loop: "{{ __resilience_checked.prepare }}"
      loop_control:
        loop_var: __resilience_role
      when: __resilience_left.control

    - name: Freeze the update and run the control
      edgelab.testbed.trial:
        step: control
        run: "{{ __run_opened }}"
      become: true
      when: __resilience_left.control

    - name: Run the trials
      ansible.builtin.include_tasks: trial.yml
      loop: "{{ __resilience_left.trials }}"
      loop_control:
        loop_var: __resilience_trial

    - name: Leave the device as it started
      edgelab.testbed.trial:
        step: cleanup
        run: "{{ __run_opened }}"
      become: true
      when: not __resilience_left.done

  # Power does not depend on this: each cut has a guard that outlives the controller.
  rescue:
    - name: Record why this device stopped
      edgelab.testbed.trial:
        step: stop
        run: "{{ __run_opened }}"
        cause: "{{ ansible_failed_result }}"
