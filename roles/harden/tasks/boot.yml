---
- name: Start the rescue ahead of init, and let no filesystem check stop the boot
  edgelab.testbed._harden:
    step: install_rescue

- name: Boot from a verified copy of the boot files
  edgelab.testbed._harden:
    step: install_boot_files
  when: __harden_device.boot == 'wanted'
