# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: preflight
short_description: Internal. Check a device's plug, login, update and wiring
description:
  - For the playbook C(edgelab.testbed.preflight). It may change in any release.
author: The edgelab.testbed contributors (!UNKNOWN)
options:
  step:
    description: V(claim) takes the outlet, and V(check) does the rest.
    type: str
    required: true
    choices: [claim, check]
"""

EXAMPLES = r"""
- name: Check the site
  edgelab.testbed.preflight:
    step: check
"""
