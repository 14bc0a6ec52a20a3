---
# Three virtual devices that last from one run to the next, to rehearse harden, update and status on.
# To reset them: rm -r ~/.local/state/edgelab-testbed/lab/fleet-*
testbed:
  hosts:
    fleet-[1:3]:
  vars:
    testbed_lab: {updater: apt, update: quick, keep: true}
    update_soak: 10
