---
title: Arch Linux
detect:
  ids: [arch, archarm]
  marker: null
  rank: 0
updater: pacman
tools:
  python: [python]
  gcc: [gcc, make]
  glibc_headers: [glibc]
  cmake: [cmake]
  php: [php]
  unzip: [unzip]
  stress_ng: [stress-ng]
  botan: [botan]
  botan2_headers: []
  mbw: []
  fio: [fio]
  fs_mark: []
  xz: [xz]
  kernel_source: []
  cpio: [cpio]
  container_engine: [podman]
  qemu_x86_64: [qemu-system-x86]
  qemu_aarch64: [qemu-system-aarch64]
  openssl: [openssl]
  openssl_headers: [openssl]
