---
# _variables.py reads these. No task file is named variables, so Ansible does not validate them again on each host.
argument_specs:
  variables:
    short_description: Examine every state that an update takes a lab device's disk through (internal)
    options:
      sweep_states:
        description: At most this many states are examined.
        type: int
      sweep_minutes:
        description: Examining and booting may take this many minutes, once the update is recorded.
        type: int
      sweep_validate:
        description: This many more states of each group are booted, as a test of its inferred outcome.
        type: int
        default: 0
      sweep_seed:
        description: Draws the torn states and those that are booted. Without one, a random seed is drawn and recorded.
        type: int
      sweep_boot:
        description: Instead of a sweep, boots this state of the run that testbed_run names.
        type: int
