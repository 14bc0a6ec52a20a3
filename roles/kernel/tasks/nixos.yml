---
- name: Set the kernel in NixOS's configuration
  when: __kernel.series is truthy and (__kernel.hold or __kernel_nixos_plan.is_new)
  block:
    - name: Switch to a system with the chosen kernel
      edgelab.testbed._provision:
        step: switch_nixos
        modules:
          kernel.nix: "{{ lookup('ansible.builtin.template', 'kernel.nix.j2') }}"
        needs_cache: true
      register: __kernel_nixos

    - name: Reboot into the new kernel
      edgelab.testbed._provision:
        step: reboot
        reason: to start kernel {{ __kernel.series }}
      when: __kernel_nixos_plan.is_new or not __kernel_nixos.runs_configured_kernel

# The module is the hold. Without it, the next rebuild takes the configuration's own kernel.
- name: Release the kernel
  edgelab.testbed._provision:
    step: run_script
    script: rm -f /etc/nixos/edgelab-testbed/kernel.nix
    touches: [/etc/nixos/edgelab-testbed/kernel.nix]
  when: not __kernel.hold and (__kernel_nixos_plan.is_held or __kernel_nixos_plan.is_new)
