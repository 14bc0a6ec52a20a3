---
title: DietPi
detect:
  ids: [debian, raspbian]
  marker: /boot/dietpi/.version
  rank: 2
updater: apt
