---
# _variables.py reads these. No task file is named variables, so Ansible does not validate them again on each host.
argument_specs:
  variables:
    short_description: Examine a device after a real outage (internal)
    options:
      recover_upgrade:
        description: Lets a damaged device's repair install newer versions, and ends it with a full upgrade.
        type: bool
        default: false
      recover_reboot:
        description: Reboots a device once it is repaired, and examines it again.
        type: bool
        default: false
      recover_restore:
        description: Lists the paths to put back from their packages, though they may be the owner's changes.
        type: list
        elements: path
        default: []
