---
galaxy_info:
  author: The edgelab.testbed contributors
  description: Run a suite of measurements on a device (internal)
  license: GPL-3.0-or-later
  min_ansible_version: "2.19"
