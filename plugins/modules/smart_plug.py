# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The documentation of smart_plug. Its action plugin does the work."""

from __future__ import annotations

DOCUMENTATION = r"""
module: smart_plug
short_description: Read, switch or power-cycle a TP-Link Kasa or Tapo plug
description:
  - Reads or switches one smart plug, or one outlet of a strip, and reads the relay back afterwards.
  - Always runs on the controller, in its Python, whether or not the task is delegated.
    The inventory host may be down.
  - Talks only to O(host), and never broadcasts.
author: The edgelab.testbed contributors (!UNKNOWN)
requirements:
  - python-kasa >= 0.13, on the controller
options:
  host:
    description: The plug's name or IPv4 address.
    type: str
    required: true
  port:
    description: The plug's TCP port. By default 9999, 80 and 4433 are tried, each with its own transports.
    type: int
  state:
    description:
      - Leave it out to read the plug.
      - V(on) and V(off) work with or without quotes.
      - V(cycled) switches off for O(off_seconds) and then on, and always reports a change. Power returns even if
        the run is interrupted or killed.
    type: str
    choices: ["on", "off", cycled]
  off_seconds:
    description: How long O(state=cycled) keeps the power off, up to 3600.
    type: float
    default: 5
  outlet:
    description:
      - The alias (in any letter case) or the id of the outlet. Required for a strip; the refusal lists the outlets.
      - An index is refused, because firmware and the app reorder outlets.
      - On a single plug it is optional, and must match the plug's own alias or id.
    type: str
  username:
    description: The e-mail address of the TP-Link account, case-sensitive. Goes with O(password).
    type: str
  password:
    description: The password of the TP-Link account. Plugs that speak V(xor) need no login.
    type: str
  credentials_hash:
    description:
      - Replaces O(username) and O(password) with the hash that python-kasa derives from them for one transport.
      - It grants full control of the plug, so keep it as secret as the password.
    type: str
  transport:
    description: How to talk to the plug. V(auto) tries each; V(klap) and V(aes) try both login versions.
    type: str
    choices: [auto, xor, klap, aes]
    default: auto
  timeout:
    description: Seconds to wait for each reply, up to 60. A request that fails is sent up to three times.
    type: float
    default: 5
attributes:
  action:
    description: Has an action plugin, so it runs on the controller.
    support: full
  check_mode:
    description: Reads the plug and predicts the change without switching.
    support: full
  diff_mode:
    description: Shows the state before and after.
    support: full
notes:
  - Tested with the real python-kasa against an emulator only, never against a real plug.
    An AES session and KLAP over HTTPS have not been run at all.
  - Firmware that speaks only TPAP is not supported. Turn off automatic firmware updates.
  - Credentials are never returned or logged by this module. Keep them in Ansible Vault, since Ansible quotes
    the playbook's source around a task that fails.
"""

EXAMPLES = r"""
- name: Read a plug and its meter
  edgelab.testbed.smart_plug:
    host: plug-01.site.example
  register: plug

- name: Switch on one outlet of a strip
  edgelab.testbed.smart_plug:
    host: strip-01.site.example
    outlet: pi-03
    state: "on"

- name: Power-cycle a device behind a Tapo plug
  edgelab.testbed.smart_plug:
    host: plug-02.site.example
    username: "{{ vault_tplink_username }}"
    password: "{{ vault_tplink_password }}"
    state: cycled
    off_seconds: 10
"""

RETURN = r"""
is_on:
  description: The relay's state as read back. In check mode, its present state.
  returned: success
  type: bool
model:
  description: The plug's model.
  returned: success
  type: str
  sample: HS110
firmware:
  description: The firmware's version and build.
  returned: success
  type: str
  sample: 1.0.0 Build 000000 emulated
transport:
  description: The transport that worked, as a value for O(transport).
  returned: success
  type: str
  sample: klap
outlet:
  description: The outlet that was chosen. On a single plug, the plug itself.
  returned: success
  type: dict
  contains:
    alias:
      description: Its name in the app.
      type: str
    id:
      description: Its id, which survives renaming and reordering.
      type: str
meter:
  description:
    - The outlet's meter, or null if it has none or the meter failed.
    - A value that the model lacks is null. Just after switching, a meter may lag behind the relay.
  returned: success
  type: dict
  contains:
    watts:
      description: Power.
      type: float
    volts:
      description: Voltage.
      type: float
    amps:
      description: Current.
      type: float
    kwh:
      description: The plug's energy counter. Some Tapo models count only today.
      type: float
meter_fault:
  description: Why the outlet's meter gave nothing. Null if it answered, or if there is none.
  returned: success
  type: str
switched_off_at:
  description: When the power went off, in UTC by the controller's clock. Exact to about the plug's response time.
  returned: when the task cut the power
  type: str
  sample: "2026-05-04T12:00:00.000Z"
switched_on_at:
  description: When the power came on, by the same clock.
  returned: when the task switched the power on
  type: str
countdown:
  description: Whether the plug's own countdown stood by to restore power, had the controller lost its power or network.
  returned: when O(state=cycled), except in check mode
  type: bool
"""
