---
# This runs in a play of every host, which is never empty, so that an empty selection can fail under --limit too.
- name: Select the devices  # noqa: run-once[task]
  edgelab.testbed._run:
    step: select_devices
    pattern: "{{ testbed_hosts | default('testbed') }}"
    matching: "{{ query('ansible.builtin.inventory_hostnames', testbed_hosts | default('testbed')) }}"
  run_once: true
