---
- name: Undo harden_boot if it is false
  ansible.builtin.import_tasks: stock_boot.yml

- name: Fail if systemd is not running
  ansible.builtin.fail:
    msg: The device does not run systemd, which would start the repair at boot. Leave it out with --limit.
  when: __harden_has_self_repair and 'systemd' not in __harden_device.has

- name: Copy a static BusyBox for the rescue
  edgelab.testbed._provision:
    step: run_script
    files: [made.sh, fetch_busybox.sh]
    script: fetch_busybox {{ __harden_device.updater }}
    touches: ["{{ __harden_busybox }}"]
  when: __harden_has_rescue and 'busybox' not in __harden_device.has

- name: Write the package manager's hooks, the repair's programs and the watchdog's setting
  edgelab.testbed._harden:
    step: write_files
    survey: "{{ __harden_device }}"
    parts: "{{ __harden_has_part | dict2items | selectattr('value') | map(attribute='key') | map('extract', __harden_parts) }}"
    # Other tasks make these.
    keep: "{{ [__harden_service_link, '/etc/nix/nix.conf'] + ([__harden_busybox] if __harden_has_rescue else []) }}"

- name: Enable the self-repair at boot
  edgelab.testbed._provision:
    step: run_script
    files: [made.sh, enable.sh]
    touches: ["{{ __harden_service_link }}"]
  when: __harden_has_self_repair and 'unit' not in __harden_device.has

# Installing it from here could upgrade dnf5 itself, whose exact version it needs, and so spend part of an update.
- name: Say that dnf5 lacks its actions plugin
  ansible.builtin.debug:
    msg: >-
      its self-repair needs the network, since dnf5 keeps no packages until its actions plugin is on;
      run: sudo dnf install libdnf5-plugin-actions
  when:
    - __harden_device.updater == 'dnf' and 'dnf5' in __harden_device.has
    - "'actions plugin' not in __harden_device.has"
