---
# _variables.py reads these. No task file is named variables, so Ansible does not validate them again on each host.
argument_specs:
  variables:
    short_description: Cut a device's power in mid-update and record what happens (internal)
    options:
      resilience_trials:
        description: Each device gets this many cuts, after one control.
        type: int
        default: 10
      resilience_window:
        description: >-
          Cuts fall between these two fractions of the whole update's duration, such as [0.3, 0.6]. Without it, they
          fall between 30% and 60% of the time from the first package that is touched to the update's end.
        type: list
        elements: float
      resilience_phase:
        description: Instead of a window, these phases share the trials evenly.
        type: list
        elements: str
        choices: [refresh, download, install, finish, settle]
        default: []
      resilience_fault:
        description: Each trial injects this fault.
        type: str
        choices: [power, power_twice, kill, disk_full]
        default: power
      resilience_during:
        description: With workload, the power is cut while testbed_workload runs alone.
        type: str
        choices: [update, workload]
        default: update
      resilience_seed:
        description: The same seed gives the same cut points. Without one, a random seed is drawn and recorded.
        type: int
      resilience_boot_attempts:
        description: A device gets this many power cycles before it counts as lost.
        type: int
        default: 2
      resilience_boot_timeout:
        description: Each boot may take this many seconds. Without it, the control sets the time.
        type: float
      resilience_min_clean_rate:
        description: The run fails if a label's clean rate is below this fraction from 0 to 1, such as 0.9 for 90%.
        type: float
      resilience_stop_early:
        description: No more trials start once resilience_min_clean_rate can no longer be met.
        type: bool
        default: true
      resilience_resume:
        description: Finishes the run that testbed_run names.
        type: bool
        default: false
