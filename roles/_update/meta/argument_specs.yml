---
# _variables.py reads these. No task file is named variables, so Ansible does not validate them again on each host.
argument_specs:
  variables:
    short_description: Roll out a tested update (internal)
    options:
      update_from:
        description: Names the folder of the run that tested the update, or a folder that holds its parts.
        type: path
      update_accept:
        description: Lists the outcomes of the tested run to accept, such as [lost].
        type: list
        elements: str
        choices: [data_lost, broken, lost]
        default: []
      update_waves:
        description: Says how many devices each wave has, such as [1, 4, 20]. The last number repeats.
        type: list
        elements: int
        default: [1, 4, 20]
      update_soak:
        description: Each wave is watched for this many seconds.
        type: int
        default: 300
      update_reboot:
        description: Reboots each device after its update.
        type: bool
        default: false
      update_rollback:
        description: Gives a device that fails its old versions back.
        type: bool
        default: true
      update_confirm:
        description: An updated device waits this many seconds for a new login from the controller, and then rolls itself back.
        type: int
        default: 600
      update_no_restart:
        description: Lists the units that a rollout must not restart, such as [plc.service].
        type: list
        elements: str
        default: []
