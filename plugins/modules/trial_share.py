# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: trial_share
short_description: Internal. Run a lab device's trials on its copies
extends_documentation_fragment:
  - edgelab.testbed.internal
  - edgelab.testbed.internal.run
options:
  copies:
    description: The copies that M(edgelab.testbed.trial_baseline) returned.
    type: list
    elements: dict
    required: true
"""

EXAMPLES = r"""
- name: Share the trials among the lab device's copies
  edgelab.testbed.trial_share:
    run: "{{ __run_opened }}"
    copies: "{{ __resilience_start.copies }}"
"""
