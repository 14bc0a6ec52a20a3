---
- name: Let the device verify signed updates
  become: true
  timeout: 600
  tags: [suit]
  block:
    - name: Install the verifier, the key that it trusts and its first sequence number
      edgelab.testbed._provision:
        step: install_suit_verifier
      register: __suit_installed

    # A cut may follow at once, and must not be blamed for losing what was written here.
    - name: Flush the disks
      edgelab.testbed._provision:
        step: run_script
        script: sync
      changed_when: false

    - name: Say what the device trusts
      ansible.builtin.debug:
        msg: "{{ __suit_installed.summary }}"
      when: not __suit_installed.is_check
