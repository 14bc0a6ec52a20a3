# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: trial_baseline
short_description: Internal. Freeze the update, take the baseline, and have the lab copy that state
extends_documentation_fragment:
  - edgelab.testbed.internal
  - edgelab.testbed.internal.run
  - edgelab.testbed.internal.provision
options:
  lab:
    description: What M(edgelab.testbed.lab) returned as the site, if it is a lab device.
    type: dict
  on_copies:
    description: Whether its trials are to run on copies.
    type: bool
    required: true
"""

EXAMPLES = r"""
- name: Freeze the update and take the baseline
  edgelab.testbed.trial_baseline:
    run: "{{ __run_opened }}"
    on_copies: false
"""
