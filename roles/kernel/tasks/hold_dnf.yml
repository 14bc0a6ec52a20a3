---
- name: "{{ 'Hold' if __kernel_wants_hold else 'Release' }} the kernel"  # noqa: name[template]
  edgelab.testbed._ini_words:
    path: /etc/dnf/dnf.conf
    section: main
    option: excludepkgs
    words: "{{ __kernel_held }}"
    state: "{{ 'present' if __kernel_wants_hold else 'absent' }}"
