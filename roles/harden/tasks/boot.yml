---
- name: Start the rescue ahead of init, and let no filesystem check stop the boot
  edgelab.testbed._harden:
    step: install_rescue

- name: Keep a verified copy of the boot files, to boot from once it has passed a try
  edgelab.testbed._harden:
    step: install_boot_files
  when: __harden_device.boot == 'wanted'
  register: __harden_boot_files
