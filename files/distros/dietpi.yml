---
title: DietPi
detect:
  ids: [debian, raspbian]
  marker: /boot/dietpi/.version
  rank: 2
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
packages_if_offered: [docker-cli, openssh-sftp-server]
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
  settings:
    /boot/dietpi.txt: CONFIG_CHECK_APT_UPDATES=0
kernel:
  packages: ["linux-image-{flavour}"]
  hold: ["linux-image-*", "linux-headers-*"]
  advice: >-
    The archive follows one series, and DietPi's first run upgrades to it. Flash an image that has the series you
    need, and hold linux-image-rpi-v8 with apt-mark before that first run.
