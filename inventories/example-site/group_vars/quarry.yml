---
# PoE ports, as in examples/switches/poe.yml. Between trials a script of the site's own flashes the card.
testbed_site: quarry
quarry_port: switch.quarry.example .1.3.6.1.2.1.105.1.1.1.3.1.{{ poe_port | int }}
testbed_power:
  on_command: snmpset {{ quarry_port }} i 1
  off_command: snmpset {{ quarry_port }} i 2
  state_command: state=$(snmpget -Oqve {{ quarry_port }}) && echo "$state" | sed 's/^2$/off/'
testbed_restore:
  command: ./flash-card {{ inventory_hostname | quote }}
