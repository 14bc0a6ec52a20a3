# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: trial
short_description: Internal. Run one step of a device's power-cut experiment
description:
  - For the playbook C(edgelab.testbed.resilience). It may change in any release.
  - It reads the C(testbed_) and C(resilience_) variables, and returns the fact C(testbed_records).
author: The edgelab.testbed contributors (!UNKNOWN)
options:
  step:
    description: What to do.
    type: str
    required: true
    choices: [check, plan, begin, control, restore, cut, cleanup, stop]
  run:
    description: What M(edgelab.testbed.run) returned when it opened the run.
    type: dict
  number:
    description: The trial, counted from 1.
    type: int
  cause:
    description: For V(stop), the result of the task that failed.
    type: dict
"""

EXAMPLES = r"""
- name: Check the bench and the experiment
  edgelab.testbed.trial:
    step: check
"""
