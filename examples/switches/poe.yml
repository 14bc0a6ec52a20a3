---
# A PoE switch that follows RFC 3621. Each host sets poe_host and poe_port; the SNMP login is in ~/.snmp/snmp.conf.
poe_address: "{{ poe_host | quote }} .1.3.6.1.2.1.105.1.1.1.3.1.{{ poe_port | int }}"
testbed_power:
  on_command: snmpset {{ poe_address }} i 1
  off_command: snmpset {{ poe_address }} i 2
  state_command: state=$(snmpget -Oqve {{ poe_address }}) && echo "$state" | sed 's/^2$/off/'
