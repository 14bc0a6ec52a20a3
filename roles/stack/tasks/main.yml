---
- name: Give the device the stack
  become: true
  timeout: 7200
  tags: [stack]
  block:
    - name: Get ready, and refuse what cannot be done
      ansible.builtin.import_tasks: prepare.yml

    - name: Pause the automatic updates, before they use up the pending one
      ansible.builtin.import_tasks: automatic_updates.yml
      when: __stack_runs_modules and not __stack_is_nixos

    - name: Install the packages
      ansible.builtin.include_role:
        name: edgelab.testbed._packages
      vars:
        __packages_device: "{{ __stack_device }}"
        __packages_plan: "{{ __stack_plan }}"
      when: not __stack_is_nixos

    - name: Add the packages, the pause and the container to NixOS's configuration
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
      when: __stack_runs_modules

    - name: Add the login's keys
      ansible.posix.authorized_key:
        user: "{{ __stack_device.login }}"
        key: "{{ __stack.authorized_keys | join('\n') }}"
      when: __stack_runs_modules and __stack.authorized_keys is truthy

    # A cut may follow at once, and must not be blamed for losing what was written here.
    - name: Flush the disks
      edgelab.testbed._provision:
        step: run_script
        script: sync
      changed_when: false

    - name: Say what the device has
      ansible.builtin.debug:
        msg: >-
          has the stack for {{ __stack_device.title }},
          with automatic updates {{ 'paused' if __stack.pause_updates else 'not paused' }}
      when: not __stack_device.is_check
