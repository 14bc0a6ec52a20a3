# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
description:
  - For the collection's own roles and playbooks. It may change in any release.
author: The edgelab.testbed contributors (!UNKNOWN)
options: {}
"""

    STEP = r"""
options:
  step:
    description: A function of this action's file in C(plugins/action). Its parameters are the other options.
    type: str
    required: true
"""
