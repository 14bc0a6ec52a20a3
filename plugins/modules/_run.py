# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: _run
short_description: Internal. Select the devices, and open, close or report a run
extends_documentation_fragment: [edgelab.testbed._internal, edgelab.testbed._internal.step]
"""

EXAMPLES = r"""
- name: Run one step
  edgelab.testbed._run:
    step: report
"""
