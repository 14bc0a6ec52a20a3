# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: _sweep
short_description: Internal. Examine every state that an update takes a lab device's disk through
extends_documentation_fragment: [edgelab.testbed._internal, edgelab.testbed._internal.step]
"""

EXAMPLES = r"""
- name: Run one step
  edgelab.testbed._sweep:
    step: check
"""
