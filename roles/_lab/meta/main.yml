---
galaxy_info:
  author: The edgelab.testbed contributors
  description: Start a host's lab device (internal)
  license: GPL-3.0-or-later
  min_ansible_version: "2.19"
