---
# For "make run IMAGE=PATH": that image as a virtual device, with the update that its own sources offer.
testbed:
  hosts:
    image:
      testbed_lab:
        image: "{{ lookup('ansible.builtin.env', 'EDGELAB_IMAGE') }}"
        capture_update: true
  vars:
    testbed_allow_power_cut: true
    resilience_trials: 3
