---
namespace: edgelab
name: testbed
version: 0.3.0
readme: README.md
description: Cut an edge device's power in mid-update, and learn whether it comes back without a visit.
authors:
  - The edgelab.testbed contributors
license:
  - GPL-3.0-or-later
repository: https://git.example/edgelab/testbed
tags: [linux, infrastructure, tools, raspberrypi, testing, resilience]
dependencies:
  ansible.posix: ">=2.1.0"
  community.general: ">=11.4.0"
build_ignore:
  - .*
  - "*.tar.gz"
  - "*/__pycache__"
  - Makefile
  - ansible.cfg
  - collections
  - context
  - molecule
  - pyproject.toml
  - resilience.yml
  - results
  - tests
  - tools
