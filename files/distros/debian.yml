---
title: Debian
detect:
  ids: [debian]
  marker: null
  rank: 0
updater: apt
tools:
  python: [python3, python3-apt]
  gcc: [gcc, g++, make]
  glibc_headers: [libc6-dev]
  cmake: [cmake]
  php: [php-cli, php-xml]
  unzip: [unzip]
  stress_ng: [stress-ng]
  botan: [botan]
  botan2_headers: [libbotan-2-dev]
  mbw: [mbw]
  fio: [fio]
  fs_mark: [fsmark]
  xz: [xz-utils]
  kernel_source: [linux-source]
  cpio: [cpio]
  container_engine: [podman, uidmap]
  qemu_x86_64: [qemu-system-x86]
  qemu_aarch64: [qemu-system-arm]
  openssl: [openssl]
  openssl_headers: [libssl-dev]
