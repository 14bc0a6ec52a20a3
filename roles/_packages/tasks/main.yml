---
# Takes __packages_device, and __packages_plan from the step plan_packages or plan_kernel. python.yml comes first.
- name: Show the missing packages
  ansible.builtin.debug:
    msg: "{{ 'would' if __packages_plan.deferred else 'will' }} install {{ __packages_plan.missing | join(', ') }}"
  when: __packages_plan.missing is truthy
  changed_when: __packages_plan.deferred

- name: Install the missing packages
  when: __packages_plan.packages is truthy and not __packages_python.deferred
  block:
    - name: List the installed packages
      edgelab.testbed._provision:
        step: list_packages
        updater: "{{ __packages_device.updater }}"
      register: __packages_before

    - name: Run the distro's package manager
      ansible.builtin.include_tasks: "{{ __packages_device.updater }}.yml"

    - name: List the installed packages again
      edgelab.testbed._provision:
        step: list_packages
        updater: "{{ __packages_device.updater }}"
      register: __packages_after

    - name: Fail if the reboot did not bring the new packages
      vars:
        __testbed_is_rig_fault: true
      ansible.builtin.fail:
        msg: The device rebooted into its old snapshot. See /var/log/transactional-update.log on the device.
      when:
        - __packages_device.updater == 'transactional' and not __packages_plan.deferred
        - __packages_after.installed == __packages_before.installed

    - name: Show the installed packages that had to change version
      ansible.builtin.debug:
        msg: >-
          the installation needed another version of {{ __packages_upgraded | sort | join(', ') }};
          any other update is still pending
      when: __packages_upgraded is truthy
