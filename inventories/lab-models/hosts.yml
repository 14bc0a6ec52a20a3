---
# One Debian and one update of libc, systemd and the kernel, in five forms. docs/how-to/update-models.md compares them.
testbed:
  hosts:
    apt:
      testbed_label: apt
      testbed_lab: {updater: apt, update: full}
    apt-hardened:
      testbed_label: apt with harden_boot
      testbed_lab: {updater: apt, update: full}
      testbed_prepare: [edgelab.testbed.harden]
      harden_boot: true
    overlay:
      testbed_label: Overlay root
      testbed_lab: {updater: overlay, update: full}
    ostree:
      testbed_label: OSTree
      testbed_lab: {updater: ostree, update: full}
    ab:
      testbed_label: A/B with RAUC
      testbed_lab: {updater: rauc, update: full}
      testbed_updater: "{{ inventory_dir }}/../../examples/rauc.sh"
  vars:
    testbed_allow_power_cut: true
    testbed_services: [edge-app.service, ssh.service]
    resilience_trials: 20
    resilience_phase: [install, finish, settle]
    resilience_seed: 4417
    sweep_seed: 4417
