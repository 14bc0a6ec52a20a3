---
title: Fedora
detect:
  ids: [fedora]
  marker: null
  rank: 0
updater: dnf
tools:
  python: [python3]
  gcc: [gcc, gcc-c++, make]
  glibc_headers: [glibc-devel]
  cmake: [cmake]
  php: [php-cli, php-xml, php-process]
  unzip: [unzip]
  stress_ng: [stress-ng]
  botan: [botan2]
  botan2_headers: []
  mbw: []
  fio: [fio]
  fs_mark: [fs_mark]
  xz: [xz, tar]
  kernel_source: []
  cpio: [cpio]
  container_engine: [podman]
  qemu_x86_64: [qemu-system-x86-core]
  qemu_aarch64: [qemu-system-aarch64-core]
  openssl: [openssl]
  openssl_headers: [openssl-devel]
