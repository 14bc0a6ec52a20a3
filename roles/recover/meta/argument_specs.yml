---
argument_specs:
  main:
    short_description: Examine a device after a real outage (internal)
    description: The playbook C(edgelab.testbed.recover) runs this role, and then repairs what it found.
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
        description: Paths to put back from their packages, though they may be the owner's changes.
        type: list
        elements: str
