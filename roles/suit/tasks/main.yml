---
- name: Install the verifier of signed updates
  edgelab.testbed.provision:
    step: suit
  become: true
  timeout: 600
