# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: measure
short_description: Internal. Run the system benchmarks or the post-quantum tests on a device
description:
  - For the playbooks C(edgelab.testbed.benchmark) and C(edgelab.testbed.pqc). It may change in any release.
  - It reads the C(testbed_), C(benchmark_) and C(pqc_) variables, and returns the fact C(testbed_records).
author: The edgelab.testbed contributors (!UNKNOWN)
options:
  suite:
    description: What to measure.
    type: str
    required: true
    choices: [benchmark, pqc]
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
