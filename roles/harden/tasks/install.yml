---
- name: Find systemd
  ansible.builtin.fail:
    msg: It does not run systemd, which would start the repair at boot. Leave it out with --limit.
  when: __harden_device.heals and 'systemd' not in __harden_device.has

- name: Copy a static BusyBox for the rescue
  edgelab.testbed.posix_script:
    files: [made.sh, fetch_busybox.sh]
    script: fetch_busybox {{ __harden_device.updater }}
    touches: [/usr/local/lib/edgelab-harden/busybox]
  when: __harden_has_rescue and 'busybox' not in __harden_device.has

- name: Write the hooks that flush an update, the repair, and the watchdog's setting
  edgelab.testbed.harden_files:
    survey: "{{ __harden_device }}"

- name: Have it repair itself at boot
  edgelab.testbed.posix_script:
    files: [made.sh, enable.sh]
    touches: [/etc/systemd/system/multi-user.target.wants/edgelab-heal.service]
  when: __harden_device.heals and 'unit' not in __harden_device.has

- name: Put the rescue ahead of init, and let no check of a filesystem stop the boot
  edgelab.testbed.harden_rescue:
    state: present
  when: __harden_has_rescue

- name: Boot from a verified copy of the boot files
  edgelab.testbed.harden_boot_set:
    state: present
  when: __harden_device.boot == 'wanted'

- name: Make Nix flush its store
  edgelab.testbed.posix_script:
    files: [made.sh, flush_nix.sh]
    touches: [/etc/nix/nix.conf]
  when: __harden_device.updater == 'nix' and 'nix' not in __harden_device.has

# Installing it from here could upgrade dnf5 itself, whose exact version it needs, and so spend part of an update.
- name: Say that dnf5 lacks its actions plugin
  ansible.builtin.debug:
    msg: >-
      its self-repair needs the network, since dnf5 keeps no packages until its actions plugin is on;
      run: sudo dnf install libdnf5-plugin-actions
  when:
    - __harden_device.updater == 'dnf' and 'dnf5' in __harden_device.has
    - "'actions plugin' not in __harden_device.has"
