---
galaxy_info:
  author: The edgelab.testbed contributors
  description: Install planned packages, and the Python that Ansible's modules need (internal)
  license: GPL-3.0-or-later
  min_ansible_version: "2.19"
