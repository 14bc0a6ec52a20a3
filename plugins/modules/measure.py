# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: measure
short_description: Internal. Run a suite of measurements on a device
description:
  - For the playbooks C(benchmark), C(pqc) and C(runtimes). It may change in any release.
  - It reads the C(testbed_) variables and the suite's own, and returns the fact C(testbed_records).
author: The edgelab.testbed contributors (!UNKNOWN)
options:
  suite:
    description: What to measure.
    type: str
    required: true
    choices: [benchmark, pqc, runtimes]
  step:
    description: What to do.
    type: str
    required: true
    choices: [check, plan, measure, stop]
  run:
    description: What M(edgelab.testbed.run) returned when it opened the run.
    type: dict
  cause:
    description: For V(stop), the result of the task that failed.
    type: dict
"""

EXAMPLES = r"""
- name: Check the input
  edgelab.testbed.measure:
    suite: pqc
    step: check
"""
