---
galaxy_info:
  author: The edgelab.testbed contributors
  description: Examine every state that an update takes a lab device's disk through (internal)
  license: GPL-3.0-or-later
  min_ansible_version: "2.19"
