---
- name: Harden the device
  edgelab.testbed.provision:
    step: harden
  become: true
  timeout: 7200
