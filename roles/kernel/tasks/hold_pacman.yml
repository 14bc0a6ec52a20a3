---
- name: "{{ 'Hold' if __kernel_wants_hold else 'Release' }} the kernel"  # noqa: name[template]
  edgelab.testbed._ini_words:
    path: /etc/pacman.conf
    section: options
    option: IgnorePkg
    words: "{{ __kernel_held }}"
    state: "{{ 'present' if __kernel_wants_hold else 'absent' }}"
