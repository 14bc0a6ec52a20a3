# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: trial_control
short_description: Internal. Run the control, which calibrates the cuts
extends_documentation_fragment:
  - edgelab.testbed.internal
  - edgelab.testbed.internal.run
  - edgelab.testbed.internal.provision
options:
  copies:
    description: How many trials will run at once, for the forecast.
    type: int
    required: true
"""

EXAMPLES = r"""
- name: Run the control
  edgelab.testbed.trial_control:
    run: "{{ __run_opened }}"
    provision: "{{ __resilience_checked.provision }}"
    copies: 1
"""
