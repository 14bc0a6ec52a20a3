---
galaxy_info:
  author: The edgelab.testbed contributors
  description: Roll out a tested update (internal)
  license: GPL-3.0-or-later
  min_ansible_version: "2.19"
