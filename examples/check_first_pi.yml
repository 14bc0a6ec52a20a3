---
# Runs preflight, harden_boot's first try and three power cuts on one spare Pi, and writes results that are safe to share.
# THIS CUTS THE POWER IN MID-UPDATE, and can destroy the Pi's system. Read docs/how-to/checking-a-real-pi.md first.
#
# Ansible ends a run once its only host has failed, so a task after an imported playbook would miss every failure.
# This file therefore uses the internal roles of those playbooks. Your own playbooks should not, since those may change.
- name: Select the devices
  hosts: all:localhost
  gather_facts: false
  strategy: linear
  tags: [always]
  roles:
    - edgelab.testbed._run

- name: Check one real Pi
  hosts: "{{ testbed_hosts | default('testbed') }}"
  gather_facts: false
  strategy: linear
  vars:
    testbed_prepare: [edgelab.testbed.harden]
    harden_boot: true
    resilience_trials: 3
  tasks:
    - name: Check the input
      edgelab.testbed._first_pi:
        step: check

    - name: Stop here in check mode
      ansible.builtin.meta: end_play
      when: ansible_check_mode
      tags: [always]

    # The run is opened first, so that it can record a plug that does not answer.
    - name: Open the run
      ansible.builtin.import_role:
        name: edgelab.testbed._run
        tasks_from: open

    - name: Test the Pi
      block:
        - name: Read the plug and record the plan
          ansible.builtin.import_role:
            name: edgelab.testbed._resilience
            tasks_from: check

        - name: Start the lab device, in a rehearsal
          ansible.builtin.include_role:
            name: edgelab.testbed._lab
          when: __resilience_checked.is_lab

        - name: Pass preflight
          edgelab.testbed._trial:
            step: preflight
          become: true

        - name: Harden the Pi, reboot it for the try of its boot files, and cut the power
          ansible.builtin.import_role:
            name: edgelab.testbed._resilience

        # Only the status records whether the boot files passed their try.
        - name: Ask the Pi for its status
          edgelab.testbed._recover:
            step: status
            run: "{{ __run_opened }}"
          become: true

      rescue:
        - name: Record why the check stopped
          edgelab.testbed._trial:
            step: record_stop
            run: "{{ __run_opened }}"
            cause: "{{ ansible_failed_result }}"

      always:
        - name: Write the results
          block:
            - name: Close the run
              ansible.builtin.import_role:
                name: edgelab.testbed._run
                tasks_from: close

          always:
            - name: Write the shareable folder
              edgelab.testbed._first_pi:
                step: share
                run: "{{ __run_opened | default(omit) }}"
              tags: [share]
