---
# Changes nothing, so that a playbook can refuse a series before it installs the stack.
- name: Refuse a kernel series that is not offered
  become: true
  timeout: 43200
  tags: [kernel]
  block:
    - name: Choose the kernel
      ansible.builtin.import_tasks: choose.yml

    - name: Try to build NixOS with the chosen kernel
      edgelab.testbed._provision:
        step: try_nixos_build
        modules:
          kernel.nix: "{{ lookup('ansible.builtin.template', 'kernel.nix.j2') }}"
      when: __kernel_is_nixos and __kernel_nixos_plan.is_new
