---
# Each stage that can delete the rescue's files imports this first, so that no choice of tags leaves a boot without them.
- name: Boot from the stock boot files again
  edgelab.testbed._harden:
    step: remove_boot_files
  when: __harden_device.boot == 'off' and 'boot' in __harden_device.has

- name: Take the rescue off the kernel's command line
  edgelab.testbed._harden:
    step: remove_rescue
  when: not __harden_has_rescue and 'rescue' in __harden_device.has
