---
# Virtual devices behind emulated plugs. No hardware is touched.
testbed:
  hosts:
    lab-apt:
      testbed_lab: {updater: apt, update: quick}
  vars:
    testbed_allow_power_cut: true
    resilience_trials: 3
    benchmark_profile: quick
    pqc_profile: quick
