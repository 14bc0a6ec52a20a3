---
# The check before the run validates and defaults these, so that text from `-e name=value` works too.
argument_specs:
  main:
    short_description: Examine every state that an update takes a lab device's disk through (internal)
    description: The playbook C(edgelab.testbed.sweep) runs this role.
    options:
      sweep_states:
        description: The most states to examine.
        type: raw
      sweep_minutes:
        description: The time for examining and booting, once the update is recorded.
        type: raw
      sweep_validate:
        description: How many more states of each group to boot, as a test of its inferred outcome.
        type: raw
        default: 0
      sweep_seed:
        description: Draws the torn states and those that are booted. Without one, a random seed is drawn and recorded.
        type: raw
      sweep_boot:
        description: Instead of a sweep, boots this state of the run that C(testbed_run) names.
        type: raw
