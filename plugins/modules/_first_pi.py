# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: _first_pi
short_description: Internal. Check the input for a first Pi, and write its shareable results
extends_documentation_fragment: [edgelab.testbed._internal, edgelab.testbed._internal.step]
"""

EXAMPLES = r"""
- name: Run one step
  edgelab.testbed._first_pi:
    step: share
"""
