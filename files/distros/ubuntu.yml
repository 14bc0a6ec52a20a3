---
title: Ubuntu
detect:
  ids: [ubuntu]
  marker: null
  rank: 0
updater: apt
