# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: sweep
short_description: Internal. Run one step of a lab device's sweep
description:
  - For the playbook C(edgelab.testbed.sweep). It may change in any release.
  - It reads the C(testbed_) and C(sweep_) variables, and returns the fact C(testbed_records).
author: The edgelab.testbed contributors (!UNKNOWN)
options:
  step:
    description: What to do.
    type: str
    required: true
    choices: [check, sweep, stop]
  run:
    description: What M(edgelab.testbed.run) returned when it opened the run.
    type: dict
  cause:
    description: For V(stop), the result of the task that failed.
    type: dict
"""

EXAMPLES = r"""
- name: Check the input
  edgelab.testbed.sweep:
    step: check
"""
