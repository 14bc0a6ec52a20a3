---
- name: Run the experiment
  vars:
    # The lab restores a snapshot that it takes after the roles and the baseline, so neither is repeated.
    __resilience_on_copies: "{{ __resilience_checked.is_lab and testbed_restore == __lab_site.testbed_restore }}"
    __resilience_needs_start: "{{ __resilience_left.control or (__resilience_on_copies and __resilience_left.trials is truthy) }}"
  block:
    - name: Start the lab device
      ansible.builtin.include_role:
        name: edgelab.testbed._lab
      when: __resilience_checked.is_lab

    - name: Find where to begin
      edgelab.testbed._trial:
        step: find_steps_left
        run: "{{ __run_opened }}"
        restore_first: "{{ __resilience_restore_first | default(false) }}"
      become: true
      register: __resilience_left

    - name: Trust its host key
      ansible.builtin.import_tasks: trust.yml
      vars:
        __resilience_ssh_args: "{{ __resilience_left.ssh_args }}"

    - name: Look for an earlier run's baseline
      edgelab.testbed._trial:
        step: recall_baseline
        run: "{{ __run_opened }}"
        provision: "{{ __resilience_checked.provision }}"
        lab: "{{ __lab_site }}"
      become: true
      # An earlier play may have changed a device that it started.
      when: __resilience_on_copies and __resilience_left.control and __lab_device.site is defined
      register: __resilience_recalled

    - name: Prepare the device
      ansible.builtin.include_role:
        name: "{{ __resilience_role }}"
      loop: "{{ __resilience_checked.prepare }}"
      loop_control:
        loop_var: __resilience_role
      when: __resilience_needs_start and not __resilience_recalled.is_done | default(false)

    - name: Freeze the update and take the baseline
      edgelab.testbed._trial:
        step: take_baseline
        run: "{{ __run_opened }}"
        provision: "{{ __resilience_checked.provision }}"
        # Callbacks can see a task's arguments.
        lab: "{{ __lab_site if __resilience_checked.is_lab else omit }}"
        on_copies: "{{ __resilience_on_copies }}"
        recalled: "{{ __resilience_recalled }}"
      become: true
      when: __resilience_needs_start
      register: __resilience_start

    - name: Run the control
      edgelab.testbed._trial:
        step: run_control
        run: "{{ __run_opened }}"
        provision: "{{ __resilience_checked.provision }}"
      become: true
      when: __resilience_left.control and not __resilience_on_copies

    - name: Run the control, and the trials on the lab device's copies
      edgelab.testbed._trial:
        step: run_on_copies
        run: "{{ __run_opened }}"
        provision: "{{ __resilience_checked.provision }}"
        lab: "{{ __lab_site }}"
        copies: "{{ __resilience_start.copies }}"
      become: true
      when: __resilience_on_copies and __resilience_needs_start

    - name: Run the trials
      ansible.builtin.include_tasks: trial.yml
      loop: "{{ [] if __resilience_on_copies else __resilience_left.trials }}"
      loop_control:
        loop_var: __resilience_trial

    - name: Leave the device as it started
      edgelab.testbed._trial:
        step: clean_up
        run: "{{ __run_opened }}"
      become: true
      when: not __resilience_left.done

  # Power does not depend on this: each cut has a guard that outlives the controller.
  rescue:
    - name: Record why this device stopped
      edgelab.testbed._trial:
        step: record_stop
        run: "{{ __run_opened }}"
        cause: "{{ ansible_failed_result }}"
