---
galaxy_info:
  author: The edgelab.testbed contributors
  description: Take a device through the whole thesis (internal)
  license: GPL-3.0-or-later
  min_ansible_version: "2.19"
