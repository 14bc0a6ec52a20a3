---
- name: List zypper's locks
  ansible.builtin.command: grep -s ^solvable_name /etc/zypp/locks
  register: __kernel_listed
  # The file may be missing, or have no locks.
  failed_when: false
  changed_when: false
  check_mode: false

# No module sets zypper's locks.
- name: "{{ 'Hold' if __kernel_wants_hold else 'Release' }} the kernel"  # noqa: name[template]
  edgelab.testbed._provision:
    step: run_script
    script: >-
      ZYPP_LOCK_TIMEOUT=600 zypper -n {{ 'addlock' if __kernel_wants_hold else 'removelock' }}
      {{ __kernel_to_change | map('quote') | join(' ') }}
    touches: [/etc/zypp/locks]
  vars:
    __kernel_locked: "{{ __kernel_held | select('in', __kernel_listed.stdout.split()) }}"
    __kernel_to_change: "{{ __kernel_held | reject('in', __kernel_locked) if __kernel_wants_hold else __kernel_locked }}"
  when: __kernel_to_change is truthy
