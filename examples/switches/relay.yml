---
# A relay board that runs Tasmota. Each host sets relay_host and relay_number.
relay_url: "http://{{ relay_host }}/cm?cmnd=Power{{ relay_number | int }}"
testbed_power:
  on_command: curl -fsS {{ (relay_url ~ '%20On') | quote }}
  off_command: curl -fsS {{ (relay_url ~ '%20Off') | quote }}
  state_command: curl -fsS {{ relay_url | quote }}
