---
- name: Set the kernel
  become: true
  # NixOS compiles a kernel that is not in its cache.
  timeout: 43200
  tags: [kernel]
  block:
    - name: Choose the kernel, and refuse a series that is not offered
      ansible.builtin.import_tasks: choose.yml

    - name: Install the kernel, hold it and reboot
      ansible.builtin.include_tasks: "{{ 'nixos' if __kernel_is_nixos else 'packaged' }}.yml"
      when: __kernel.series is truthy or not __kernel.hold

    # A trial may cut the power next, and these changes must be on the disk by then.
    - name: Flush the disks
      edgelab.testbed._provision:
        step: run_script
        script: sync
      changed_when: false

    - name: Read the running kernel's release
      edgelab.testbed._provision:
        step: run_script
        script: uname -r
      register: __kernel_booted
      changed_when: false
      check_mode: false

    - name: Fail if the new kernel is not running
      vars:
        __testbed_is_rig_fault: true
      ansible.builtin.fail:
        msg: >-
          Kernel {{ __kernel.series }} is installed, but after a reboot the device runs {{ __kernel_booted.lines[0] }}.
          Most boot loaders start the newest kernel: make {{ __kernel.series }} the default or remove the other
          kernels, and run this again.
      when:
        - __kernel.series is truthy and not __kernel_is_deferred
        - __kernel_booted.lines[0] is not match((__kernel.series | regex_escape) ~ '(?![0-9])')

    - name: Show the running kernel and its hold
      ansible.builtin.debug:
        msg: runs kernel {{ __kernel_booted.lines[0] }}, {{ __kernel_hold_summary | trim }}
      when: not __kernel_device.is_check
