---
- name: Set up the background container
  when: "'docker' in __stack.needs and not __stack_is_nixos"
  block:
    - name: Write the background container's script
      ansible.builtin.copy:
        src: background.sh
        dest: /etc/edgelab-testbed/
        mode: "0644"
        directory_mode: "0755"
      register: __stack_script

    - name: Write the background container's service
      ansible.builtin.copy:
        src: edgelab-background.service
        dest: /etc/systemd/system/
        mode: "0644"
      register: __stack_unit

    - name: Start Docker and the background container at each boot
      ansible.builtin.systemd_service:
        name: "{{ __stack_service }}"
        enabled: true
        daemon_reload: "{{ __stack_device.runs_systemd and __stack_unit is changed }}"
      loop: [docker.service, edgelab-background.service]
      loop_control:
        loop_var: __stack_service
      when: __stack_can_start

- name: Run the background container
  when: "'docker' in __stack.needs and __stack_can_start"
  block:
    - name: Start the background container
      ansible.builtin.systemd_service:
        name: edgelab-background.service
        state: "{{ 'restarted' if __stack_script is changed or __stack_unit is changed else 'started' }}"
      when: __stack_device.runs_systemd

    - name: Show that the background container was not started
      ansible.builtin.debug:
        msg: systemd is not running, so Docker and the background container were not started
      when: not __stack_device.runs_systemd

  rescue:
    - name: Read the journal of Docker and the background container
      ansible.builtin.command: journalctl --output cat --lines 12 --unit docker --unit edgelab-background
      register: __stack_journal
      changed_when: false
      check_mode: false

    - name: Fail if the background container did not start
      vars:
        __testbed_is_rig_fault: true
      ansible.builtin.fail:
        msg: >-
          The background container did not start: {{ __stack_journal.stdout_lines | join(' ') }}
          If the kernel was upgraded since the last boot, Docker lacks its modules: reboot, and run this again.

- name: Remove a background container that is no longer wanted
  when: "'docker' not in __stack.needs and not __stack_is_nixos"
  block:
    - name: Look for the background container's service
      ansible.builtin.stat:
        path: /etc/systemd/system/edgelab-background.service
      register: __stack_old_unit

    - name: Stop the background container
      ansible.builtin.systemd_service:
        name: edgelab-background.service
        enabled: false
        state: "{{ 'stopped' if __stack_device.runs_systemd else omit }}"
      when: __stack_old_unit.stat.exists

    - name: Remove the background container's files
      ansible.builtin.file:
        path: "{{ __stack_file }}"
        state: absent
      loop: [/etc/systemd/system/edgelab-background.service, /etc/edgelab-testbed/background.sh]
      loop_control:
        loop_var: __stack_file
      when: __stack_old_unit.stat.exists
