---
# A USB hub on the controller that switches each port's power. Each host sets hub_location and hub_port.
hub_command: uhubctl -l {{ hub_location | quote }} -p {{ hub_port | int }}
testbed_power:
  on_command: "{{ hub_command }} -a on"
  off_command: "{{ hub_command }} -a off"
  state_command: >-
    {{ hub_command }} | awk '$1 == "Port" { state = $4 } END { print (state == "power" ? "on" : state ? state : "no port") }'
