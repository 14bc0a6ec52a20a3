---
# The bench of the weekly routine: the fleet's image in the lab, brought to where the last rollout left the fleet.
testbed:
  hosts:
    product:
      testbed_lab:
        image: /srv/images/product.img.xz
        capture_update: true
        start_from: "{{ 'earlier' if 'earlier/part-1' is directory else '' }}"
  vars:
    testbed_allow_power_cut: true
    testbed_prepare: [edgelab.testbed.harden]
    resilience_trials: 5
    resilience_phase: [install, finish]
    resilience_min_clean_rate: 1
