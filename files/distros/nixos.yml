---
title: NixOS
detect:
  ids: [nixos]
  marker: null
  rank: 0
updater: nix
tools:
  python: [python3]
  gcc: [gcc, gnumake]
  glibc_headers: []
  cmake: [cmake]
  php: [php]
  unzip: [unzip]
  stress_ng: [stress-ng]
  botan: [botan3]
  botan2_headers: []
  mbw: [mbw]
  fio: [fio]
  fs_mark: [fsmark]
  xz: [xz]
  kernel_source: [linux.src]
  cpio: [cpio]
  container_engine: []
  qemu_x86_64: [qemu_kvm]
  qemu_aarch64: [qemu_kvm]
  openssl: [openssl.bin]
  openssl_headers: [openssl.dev, openssl.out]
