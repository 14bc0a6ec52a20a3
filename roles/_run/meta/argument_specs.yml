---
# _variables.py reads these. No task file is named variables, so Ansible does not validate them again on each host.
argument_specs:
  variables:
    short_description: Select the devices of a run, and open and close its results folder (internal)
    options:
      testbed_hosts:
        description: The pattern of the hosts to act on, as text or as a list.
        type: raw
        default: testbed
      testbed_allow_power_cut:
        description: Gives consent to cut this device's power in mid-update.
        type: bool
        default: false
      testbed_power:
        description: 'Names the device''s plug, as in {host: plug-01.site.example}, or three commands that switch it.'
        type: dict
      testbed_restore:
        description: 'Says how the update becomes pending again: rewind, prompt or {command: ...}.'
        type: raw
        default: rewind
      testbed_prepare:
        description: Lists the roles to apply before the baseline, such as [edgelab.testbed.stack].
        type: list
        elements: str
        default: []
      testbed_services:
        description: Lists the systemd units that must run.
        type: list
        elements: str
      testbed_checks:
        description: 'Lists shell commands that must succeed, each as text or as {name: ..., command: ...}.'
        type: list
        elements: raw
        default: []
      testbed_honest_disk:
        description: Declares that a cut never garbles a file that is not being written. Without it, only a lab device's disk counts as honest.
        type: bool
      testbed_workload:
        description: 'Names the writes whose fate is checked: sqlite, card or {command: ..., verify: ...}.'
        type: raw
      testbed_console:
        description: Names a serial device such as /dev/ttyUSB0, or host:port.
        type: str
      testbed_distro:
        description: Overrides the detected distro.
        type: str
      testbed_updater:
        description: Overrides the detected updater with a built-in one, or with the path of your own script.
        type: str
      testbed_label:
        description: Results are grouped under this name, or else under the distro's.
        type: str
      testbed_site:
        description: Names the site in records. Without it the site is default, or lab for a lab device.
        type: str
      testbed_lab:
        description: Makes the host a lab device.
        type: dict
      testbed_results_dir:
        description: Runs are stored in this folder, or else in results in the working directory.
        type: path
      testbed_run:
        description: Names the run. Without it the name is the start time.
        type: str
      report_inputs:
        description: Lists the files, or the folders to search, for the playbook report.
        type: list
        elements: path
      report_dir:
        description: The playbook report writes to this folder.
        type: path
