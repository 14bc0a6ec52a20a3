---
- name: Set the kernel
  edgelab.testbed.provision:
    step: kernel
  become: true
  # NixOS compiles a kernel that is not in its cache.
  timeout: 43200
