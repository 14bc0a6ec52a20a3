---
# _variables.py reads these too, to convert each value and to say how to mend a wrong one.
argument_specs:
  main:
    short_description: Make a device survive a power cut in mid-update
    description:
      - Flushes updates to the disk, repairs an interrupted one at boot, and starts a hardware watchdog.
      - Needs no facts and no Python on the device, and never reboots it.
    options:
      harden_state:
        description: The state absent removes all of the hardening again.
        type: str
        choices: [present, absent]
        default: present
      harden_boot:
        description: Keeps a second, verified set of boot files on a Pi's FAT partition, and adds a rescue ahead of init.
        type: bool
      harden_notify:
        description: This shell command runs after a self-repair, with the status as JSON on its input.
        type: str
        no_log: true
