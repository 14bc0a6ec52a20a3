---
- name: List the kernel's packages
  ansible.builtin.command:
    argv: "{{ ['dpkg-query', '--show', '--showformat', __kernel_format] + __kernel_held }}"
  vars:
    __kernel_format: ${db:Status-Abbrev} ${binary:Package}\n
  register: __kernel_listed
  # Exit code 1 means that a pattern matches no package.
  failed_when: __kernel_listed.rc > 1
  changed_when: false
  check_mode: false

- name: Change the holds that differ
  vars:
    # dpkg abbreviates an installed package as ii, or as hi if it is held.
    __kernel_to_change: "{{ __kernel_listed.stdout_lines | select('match', 'ii' if __kernel_wants_hold else 'hi') }}"
  when: __kernel_to_change is truthy
  block:
    # dpkg fails at once on a lock that is taken.
    - name: Wait until apt is idle
      edgelab.testbed._provision:
        step: await_package_manager
        updater: apt

    - name: "{{ 'Hold' if __kernel_wants_hold else 'Release' }} the kernel"  # noqa: name[template]
      ansible.builtin.dpkg_selections:
        name: "{{ __kernel_package }}"
        selection: "{{ 'hold' if __kernel_wants_hold else 'install' }}"
      loop: "{{ __kernel_to_change | map('split') | map('last') }}"
      loop_control:
        loop_var: __kernel_package
