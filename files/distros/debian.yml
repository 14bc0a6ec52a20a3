---
title: Debian
detect:
  ids: [debian]
  marker: null
  rank: 0
updater: apt
packages:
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
packages_if_offered: [docker-cli]
tools:
  botan: [botan]
  mbw: [mbw]
  fio: [fio]
  fs_mark: [fsmark]
  xz: [xz-utils]
  kernel_source: [linux-source]
  openssl: [openssl]
  openssl_headers: [libssl-dev]
automatic_updates:
  services: [apt-daily.service, apt-daily-upgrade.service]
  settings: {}
kernel:
  packages: ["linux-image-{series}-{flavour}", "linux-image-{flavour}"]
  hold: ["linux-image-*", "linux-headers-*"]
  advice: >-
    Debian 12 has 6.1 and 6.12, and Debian 13 has 6.12. For another series, add a source that has it, such as
    backports.
