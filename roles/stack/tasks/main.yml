---
- name: Install the stack
  become: true
  timeout: 7200
  tags: [stack]
  block:
    - name: Check the device, plan the installation and install Python
      ansible.builtin.import_tasks: prepare.yml

    - name: Pause the automatic updates, before they install the pending update
      ansible.builtin.import_tasks: automatic_updates.yml
      when: __stack_can_run_modules and not __stack_is_nixos

    - name: Install the packages
      ansible.builtin.include_role:
        name: edgelab.testbed._packages
      vars:
        __packages_device: "{{ __stack_device }}"
        __packages_plan: "{{ __stack_plan }}"
      when: not __stack_is_nixos

    - name: Add the stack to NixOS's configuration
      edgelab.testbed._provision:
        step: switch_nixos
        modules:
          stack.nix: "{{ lookup('ansible.builtin.template', 'stack.nix.j2') }}"
          background.sh: "{{ lookup('ansible.builtin.file', 'background.sh', rstrip=false) }}"
        needs_cache: true
      register: __stack_nixos
      when: __stack_is_nixos

    - name: Keep a container running in the background
      ansible.builtin.import_tasks: container.yml
      when: __stack_can_run_modules

    - name: Authorize the SSH keys for the login user
      ansible.posix.authorized_key:
        user: "{{ __stack_device.login }}"
        key: "{{ __stack.authorized_keys | join('\n') }}"
      when: __stack_can_run_modules and __stack.authorized_keys is truthy

    # A trial may cut the power next, and these changes must be on the disk by then.
    - name: Flush the disks
      edgelab.testbed._provision:
        step: run_script
        script: sync
      changed_when: false

    - name: Show the installed stack
      ansible.builtin.debug:
        msg: >-
          has the stack for {{ __stack_device.title }},
          with automatic updates {{ 'paused' if __stack.pause_updates else 'not paused' }}
      when: not __stack_device.is_check
