---
# _variables.py reads these. No task file is named variables, so Ansible does not validate them again on each host.
argument_specs:
  variables:
    short_description: Run a suite of measurements on a device (internal)
    options:
      benchmark_profile:
        description: The profile quick checks a rig, but ranks nothing well.
        type: str
        choices: [thesis, quick]
        default: thesis
      benchmark_engine:
        description: Without it the engine is phoronix, or packages with the profile quick.
        type: str
        choices: [phoronix, packages]
      benchmark_select:
        description: Lists the categories or metrics to measure.
        type: list
        elements: str
        default: []
      benchmark_dir:
        description: Names a folder on the disk to measure.
        type: path
      pqc_profile:
        description: The profile quick checks a rig, but ranks nothing well.
        type: str
        choices: [thesis, quick]
        default: thesis
      pqc_select:
        description: Lists the categories or algorithms to measure.
        type: list
        elements: str
        default: []
      runtimes_profile:
        description: The profile quick checks a rig, but ranks nothing well.
        type: str
        choices: [thesis, quick]
        default: thesis
      runtimes_select:
        description: Lists the runtimes, categories or metrics to measure.
        type: list
        elements: str
        default: []
      runtimes_images:
        description: Gives QEMU's files and options for each one-word name, as in docs/how-to/runtimes.md.
        type: dict
        default: {}
      runtimes_echo_endpoints:
        description: 'Gives a further UDP echo server for each one-word name, as in {board: board.site.example:7}.'
        type: dict
        default: {}
