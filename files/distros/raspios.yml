---
title: Raspberry Pi OS
detect:
  ids: [debian, raspbian]
  marker: /etc/rpi-issue
  rank: 1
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
  packages: ["linux-image-{flavour}"]
  hold: ["linux-image-*", "linux-headers-*"]
  advice: >-
    The archive follows one series. The images from 2025-05-06 to 2026-04-13 have 6.12: flash one, and provision it
    before any upgrade.
