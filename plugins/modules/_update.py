# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: _update
short_description: Internal. Roll out a tested update
extends_documentation_fragment: [edgelab.testbed._internal, edgelab.testbed._internal.step]
"""

EXAMPLES = r"""
- name: Run one step
  edgelab.testbed._update:
    step: check
"""
