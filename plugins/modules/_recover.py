# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: _recover
short_description: Internal. Examine and repair a device after a real outage
extends_documentation_fragment: [edgelab.testbed._internal, edgelab.testbed._internal.step]
"""

EXAMPLES = r"""
- name: Run one step
  edgelab.testbed._recover:
    step: check
"""
