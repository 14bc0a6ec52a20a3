---
# No task here needs Python on the device.
- name: Harden the device
  become: true
  timeout: 7200
  tags: [harden]
  block:
    - name: Check the variables
      ansible.builtin.import_tasks: check.yml
      tags: [always]

    - name: Find out which hardening the device has
      edgelab.testbed._harden:
        step: survey
        boot: "{{ __harden.boot }}"
      register: __harden_device
      tags: [always]

    # The self-repair would take a running update for an interrupted one.
    - name: Wait until the package manager is idle
      edgelab.testbed._provision:
        step: await_package_manager
        updater: "{{ __harden_device.updater }}"
      when: __harden_has_self_repair and not __harden_device.is_check
      tags: [always]

    - name: Install the flushing of updates, the self-repair and the watchdog
      ansible.builtin.import_tasks: self_repair.yml
      when: __harden_is_wanted and __harden_device.distro != 'nixos'
      tags: [harden_repair]

    - name: Install the early-boot rescue and the second set of boot files
      ansible.builtin.import_tasks: boot.yml
      when: __harden_has_rescue and __harden_device.boot != 'kept'
      tags: [harden_boot]

    - name: Harden Nix
      ansible.builtin.import_tasks: nix.yml
      tags: [harden_nix]

    - name: Remove the hardening
      ansible.builtin.import_tasks: remove.yml
      when: not __harden_is_wanted
      tags: [harden_remove]

    # A cut may follow at once, and must not be blamed for losing what was written here.
    - name: Flush the disks
      edgelab.testbed._provision:
        step: run_script
        script: sync
      changed_when: false
      tags: [always]

    - name: Say how the device is hardened
      ansible.builtin.debug:
        msg: "{{ __harden_in_words | trim }}"
      when:
        - not __harden_device.is_check
        # The message describes a device on which every stage has run.
        - ansible_skip_tags | select('match', 'harden_') | list == []
