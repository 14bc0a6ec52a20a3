---
- name: Let the device verify signed updates
  become: true
  timeout: 600
  tags: [suit]
  block:
    - name: Install the verifier, the trusted key and the first sequence number
      edgelab.testbed._provision:
        step: install_suit_verifier
      register: __suit_installed

    # A trial may cut the power next, and these changes must be on the disk by then.
    - name: Flush the disks
      edgelab.testbed._provision:
        step: run_script
        script: sync
      changed_when: false

    - name: Show the signature algorithm that the device trusts
      ansible.builtin.debug:
        msg: "{{ __suit_installed.summary }}"
      when: not __suit_installed.is_check
