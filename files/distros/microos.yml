---
title: openSUSE MicroOS
detect:
  ids: [opensuse-microos]
  marker: null
  rank: 0
updater: transactional
packages:
  python: [python3]
  docker: [docker]
  busybox: [busybox]
  git: [git-core]
  wget: [wget]
  unzip: [unzip]
  file: [file]
  which: [which]
  gcc: [gcc, gcc-c++, make]
  glibc_headers: [glibc-devel]
  cmake: [cmake]
  php: [php8, php8-cli, php8-dom, php8-zip, php8-zlib, php8-openssl, php8-pcntl, php8-posix]
  tmux: [tmux]
  stress_ng: [stress-ng]
packages_if_offered: []
tools:
  botan: [Botan]
  mbw: []
  fio: [fio]
  fs_mark: []
  xz: [xz, tar]
  kernel_source: []
  openssl: [openssl]
  openssl_headers: [libopenssl-devel]
automatic_updates:
  services: [transactional-update.service]
  settings: {}
kernel:
  packages: [kernel-default, kernel-longterm]
  hold: ["kernel-default*", "kernel-longterm*"]
  advice: >-
    Both kernel-default and kernel-longterm roll on. Flash an image that has the series, or install a saved RPM with
    transactional-update pkg install and reboot.
