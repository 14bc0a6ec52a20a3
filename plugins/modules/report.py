# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: report
short_description: Internal. Rebuild the report from stored results
description:
  - For the playbook C(edgelab.testbed.report). It reads the variables C(report_inputs) and C(report_dir).
  - It may change in any release.
author: The edgelab.testbed contributors (!UNKNOWN)
options: {}
"""

EXAMPLES = r"""
- name: Write the report
  edgelab.testbed.report:
"""
