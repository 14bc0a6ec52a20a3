---
__packages_interpreter: "{{ ['python'] if __packages_device.updater == 'pacman' else ['python3'] }}"
# What Ansible's module for each package manager imports.
__packages_bindings:
  apt: [python3-apt]
  dnf: "{{ ['python3-libdnf5'] if __packages_device.has_dnf5 else [] }}"
  pacman: []
  transactional: []
# The names without apt's architecture and version, as in the lists of installed packages.
__packages_requested: "{{ __packages_plan.missing | map('regex_replace', '[:=].*', '') }}"
__packages_already_installed: >-
  {{ __packages_before.installed | map('split') | map('first') | intersect(__packages_requested) }}
__packages_replaced: "{{ __packages_before.installed | difference(__packages_after.installed) }}"
__packages_upgraded: "{{ __packages_replaced | map('split') | map('first') | difference(__packages_requested) }}"
