---
title: openSUSE MicroOS
detect:
  ids: [opensuse-microos]
  marker: null
  rank: 0
updater: transactional
tools:
  python: [python3]
  gcc: [gcc, gcc-c++, make]
  glibc_headers: [glibc-devel]
  cmake: [cmake]
  php: [php8, php8-cli, php8-dom, php8-zip, php8-zlib, php8-openssl, php8-pcntl, php8-posix]
  unzip: [unzip]
  stress_ng: [stress-ng]
  botan: [Botan]
  botan2_headers: []
  mbw: []
  fio: [fio]
  fs_mark: []
  xz: [xz, tar]
  kernel_source: []
  cpio: [cpio]
  container_engine: [podman]
  qemu_x86_64: [qemu-x86]
  qemu_aarch64: [qemu-arm]
  openssl: [openssl]
  openssl_headers: [libopenssl-devel]
