---
title: Arch Linux
detect:
  ids: [arch, archarm]
  marker: null
  rank: 0
updater: pacman
packages:
  python: [python]
  docker: [docker]
  busybox: [busybox]
  git: [git]
  wget: [wget]
  unzip: [unzip]
  file: [file]
  which: [which]
  gcc: [gcc, make]
  glibc_headers: [glibc]
  cmake: [cmake]
  php: [php]
  tmux: [tmux]
  stress_ng: [stress-ng]
packages_if_offered: []
tools:
  botan: [botan]
  mbw: []
  fio: [fio]
  fs_mark: []
  xz: [xz]
  kernel_source: []
  openssl: [openssl]
  openssl_headers: [openssl]
automatic_updates:
  services: []
  settings: {}
kernel:
  packages: [linux, linux-lts, linux-rpi, linux-aarch64]
  hold: [linux, linux-headers, "linux-lts*", "linux-rpi*", "linux-aarch64*"]
  advice: >-
    The repositories keep one version of each kernel. Install a saved package of the series with pacman -U,
    and reboot.
