---
title: Debian
detect:
  ids: [debian]
  marker: null
  rank: 0
updater: apt
