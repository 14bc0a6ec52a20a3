---
- name: Add a disk that ignores flushes
  become: true
  edgelab.testbed._provision:
    step: run_script
    files: [add_disk.sh]
