---
galaxy_info:
  author: The edgelab.testbed contributors
  description: Examine a device after a real outage (internal)
  license: GPL-3.0-or-later
  min_ansible_version: "2.19"
