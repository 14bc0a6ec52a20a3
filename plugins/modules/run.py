# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: run
short_description: Internal. Select the devices of a run, and open and close its results folder
description:
  - For the collection's own playbooks. It may change in any release.
author: The edgelab.testbed contributors (!UNKNOWN)
options:
  step:
    description: What to do.
    type: str
    required: true
    choices: [select, open, publish, close]
  pattern:
    description: For V(select), the host pattern.
    type: str
  matching:
    description: For V(select), the inventory's hosts that match O(pattern).
    type: list
    elements: str
  opened:
    description: What V(open) returned earlier in this run.
    type: dict
"""

EXAMPLES = r"""
- name: Open the run's results folder
  edgelab.testbed.run:
    step: open
"""
