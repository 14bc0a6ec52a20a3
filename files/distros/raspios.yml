---
title: Raspberry Pi OS
detect:
  ids: [debian, raspbian]
  marker: /etc/rpi-issue
  rank: 1
updater: apt
