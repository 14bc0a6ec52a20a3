---
title: NixOS
detect:
  ids: [nixos]
  marker: null
  rank: 0
updater: nix
packages:
  python: [python3]
  docker: []  # The generated module enables it.
  busybox: []  # Only in the image: its commands would shadow the system's.
  git: [git]
  wget: [wget]
  unzip: [unzip]
  file: [file]
  which: [which]
  gcc: [gcc, gnumake]
  glibc_headers: []  # Wired into gcc.
  cmake: [cmake]
  php: [php]
  tmux: [tmux]
  stress_ng: [stress-ng]
packages_if_offered: []
tools:
  botan: [botan3]
  mbw: [mbw]
  fio: [fio]
  fs_mark: [fsmark]
  xz: [xz]
  kernel_source: [linux.src]
  openssl: [openssl.bin]
  openssl_headers: [openssl.dev, openssl.out]
automatic_updates:
  services: []  # The generated module turns system.autoUpgrade off.
  settings: {}
kernel:
  packages: ["linuxPackages_{major}_{minor}"]
  hold: []
  advice: >-
    Nixpkgs drops a series when its upstream support ends. Use a channel that still has it.
