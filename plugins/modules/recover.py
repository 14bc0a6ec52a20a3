# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: recover
short_description: Internal. Examine or repair a device after a real outage
description:
  - For the playbook C(edgelab.testbed.recover). It may change in any release.
  - It reads the C(testbed_) and C(recover_) variables, and returns the fact C(testbed_health).
author: The edgelab.testbed contributors (!UNKNOWN)
options:
  step:
    description: What to do.
    type: str
    required: true
    choices: [check, examine, repair]
  run:
    description: What M(edgelab.testbed.run) returned when it opened the run.
    type: dict
"""

EXAMPLES = r"""
- name: Check the input
  edgelab.testbed.recover:
    step: check
"""
