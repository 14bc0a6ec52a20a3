---
# An APC switched PDU. Each host sets pdu_host and pdu_outlet; the SNMP login is in ~/.snmp/snmp.conf.
pdu_address: "{{ pdu_host | quote }} .1.3.6.1.4.1.318.1.1.4.4.2.1.3.{{ pdu_outlet | int }}"
testbed_power:
  on_command: snmpset {{ pdu_address }} i 1
  off_command: snmpset {{ pdu_address }} i 2
  state_command: state=$(snmpget -Oqve {{ pdu_address }}) && echo "$state" | sed 's/^2$/off/'
