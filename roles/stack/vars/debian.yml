---
__stack_needs:
  python: [python3, python3-apt]
  docker: [docker.io]
  busybox: [busybox]
  git: [git]
  wget: [wget]
  unzip: [unzip]
  file: [file]
  which: [debianutils]
  gcc: [gcc, g++, make]
  glibc_headers: [libc6-dev]
  cmake: [cmake]
  php: [php-cli, php-xml]
  tmux: [tmux]
  stress_ng: [stress-ng]
__stack_needs_if_offered:
  # Docker only recommends apparmor, but starts no container without it if the kernel has AppArmor on.
  docker: "{{ ['docker-cli', 'apparmor'] if __stack_device.has_apparmor else ['docker-cli'] }}"
__stack_update_services:
  - apt-daily.service
  - apt-daily-upgrade.service
