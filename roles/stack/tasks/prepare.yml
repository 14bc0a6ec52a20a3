---
- name: Check the variables
  ansible.builtin.import_tasks: check.yml

- name: Wait until the device is ready, and detect its distro
  edgelab.testbed._provision:
    step: survey
  register: __stack_device

- name: Load the package names of the distro's family
  ansible.builtin.include_vars: "{{ __stack_device.family }}.yml"

- name: Load the distro's own package names
  ansible.builtin.include_vars:
    file: "{{ __stack_device.distro }}.yml"
    hash_behaviour: merge
  when: (role_path ~ '/vars/' ~ __stack_device.distro ~ '.yml') is file

- name: Prepare to install packages
  when: not __stack_is_nixos
  block:
    - name: Fail if systemd is not installed
      ansible.builtin.fail:
        msg: The device has no systemd to start the background container. Leave docker out of stack_packages.
      when: "'docker' in __stack.needs and not __stack_device.has_systemd and not __stack_device.is_check"

    - name: Plan the installation
      ansible.builtin.import_tasks: plan.yml

    # Python's installation can take minutes and a reboot, in which a timer could use up the pending update.
    - name: Pause automatic updates, before Python is installed
      edgelab.testbed._provision:
        step: run_script
        script: |
          for service in {{ __stack_update_services | map('quote') | join(' ') }}; do
              mkdir -p "/etc/systemd/system/$service.d"
              echo {{ lookup('ansible.builtin.file', 'edgelab-paused.conf') | quote }} >"/etc/systemd/system/$service.d/edgelab-paused.conf"
          done
          [ ! -d /run/systemd/system ] || systemctl daemon-reload
      when: __stack.pause_updates and __stack_update_services is truthy and not __stack_device.has_python

    - name: Install Python, if it is missing
      ansible.builtin.import_role:
        name: edgelab.testbed._packages
        tasks_from: python
      vars:
        __packages_device: "{{ __stack_device }}"
        __packages_will_install: "{{ __stack_plan.missing is truthy }}"

    - name: Plan again, without the packages that came with Python
      ansible.builtin.include_tasks: plan.yml
      when: __packages_python.missing is truthy and not __packages_python.deferred
