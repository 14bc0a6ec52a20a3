# Copyright (c) The edgelab.testbed contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: lab
short_description: Start a virtual device behind an emulated plug (internal)
version_added: 0.1.0
description:
  - Internal to this collection, and may change in any release. Set C(testbed_lab) in the inventory instead.
  - Builds the guest unless it is cached, starts it on the controller, and returns when it answers over SSH.
  - The device ends when C(ansible-playbook) does.
options:
  options:
    description: The value of C(testbed_lab).
    type: dict
author:
  - The edgelab.testbed contributors (@edgelab)
"""

EXAMPLES = r"""
- name: Start the lab device
  edgelab.testbed.lab:
    options: {updater: apt, update: quick}
  register: device
"""

RETURN = r"""
site:
  description: The inventory variables that reach the device, its plug and its console. Hidden from the output.
  returned: success
  type: dict
"""
