---
galaxy_info:
  author: The edgelab.testbed contributors
  description: Select the devices of a run, and open and close its results folder (internal)
  license: GPL-3.0-or-later
  min_ansible_version: "2.19"
