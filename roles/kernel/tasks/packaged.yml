---
- name: Install Python, if it is missing
  ansible.builtin.import_role:
    name: edgelab.testbed._packages
    tasks_from: python
  vars:
    __packages_device: "{{ __kernel_device }}"
    __packages_will_install: "{{ __kernel_plan.missing is truthy }}"

- name: Change the kernel's packages
  block:
    - name: Release the old kernel
      ansible.builtin.include_tasks: hold_{{ __kernel_device.updater }}.yml
      vars:
        __kernel_wants_hold: false
      when: __kernel_plan.missing is truthy and not __kernel_plan.deferred

    - name: Install the kernel
      ansible.builtin.include_role:
        name: edgelab.testbed._packages
      vars:
        __packages_device: "{{ __kernel_device }}"
        # In check mode the old kernel may still be held, and the package manager would refuse.
        __packages_plan: "{{ __kernel_plan | combine({'packages': []} if __kernel_plan.deferred else {}) }}"

  always:
    - name: Hold the kernel, or release it
      ansible.builtin.include_tasks: hold_{{ __kernel_device.updater }}.yml
      vars:
        __kernel_wants_hold: "{{ __kernel.hold }}"
      when: not __packages_python.deferred

# Other distros leave the choice to the kernel's package.
- name: Make the new kernel the boot loader's default
  edgelab.testbed._provision:
    step: run_script
    script: |
      image=$(ls /boot/vmlinuz-{{ __kernel.series }}.* | sort -V | tail -n 1)
      if [ -n "$image" ] && command -v grubby; then grubby --set-default "$image"; fi
  when: __kernel_plan.packages is truthy and __kernel_device.updater == 'dnf'

# A transactional system has rebooted with its installation.
- name: Reboot into the new kernel
  edgelab.testbed._provision:
    step: reboot
    reason: to start kernel {{ __kernel.series }}
  when: __kernel_plan.packages is truthy and (__kernel_device.updater != 'transactional' or __kernel_plan.deferred)
