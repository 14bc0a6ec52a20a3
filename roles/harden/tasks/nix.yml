---
- name: Make Nix flush its store
  edgelab.testbed._provision:
    step: run_script
    files: [made.sh, flush_nix.sh]
    touches: [/etc/nix/nix.conf]
  when:
    - __harden_is_wanted and __harden_device.distro != 'nixos'
    - __harden_device.updater == 'nix' and 'nix' not in __harden_device.has

- name: Add or remove the NixOS hardening module
  edgelab.testbed._provision:
    step: switch_nixos
    modules:
      harden.nix: "{{ lookup('ansible.builtin.file', 'harden.nix', rstrip=false) if __harden_is_wanted else none }}"
  when: __harden_device.distro == 'nixos'
