---
# community.general.zypper would continue from a snapshot that awaits a reboot, and so use up the pending update.
- name: Install the packages in a new snapshot
  ansible.builtin.command: "{{ __packages_plan.command }}"
  changed_when: true

- name: Reboot into the new snapshot
  edgelab.testbed._provision:
    step: reboot
    reason: to use new packages
