---
galaxy_info:
  author: The edgelab.testbed contributors
  description: Cut a device's power in mid-update and record what happens (internal)
  license: GPL-3.0-or-later
  min_ansible_version: "2.19"
