---
# Takes __packages_device and __packages_will_install. Unless __packages_python.deferred, modules can run afterwards.
- name: Plan to install the Python that Ansible's modules need
  edgelab.testbed._provision:
    step: plan_packages
    updater: "{{ __packages_device.updater }}"
    names: "{{ __packages_needed }}"
    # DietPi's Dropbear has no SFTP, with which Ansible sends its modules.
    if_offered: "{{ ['openssh-sftp-server'] if __packages_will_install and __packages_device.distro == 'dietpi' else [] }}"
  vars:
    __packages_needed: >-
      {{ ([] if __packages_device.has_python else __packages_interpreter)
         + (__packages_bindings[__packages_device.updater] if __packages_will_install else []) }}
  register: __packages_python

- name: Show that check mode is limited without Python
  ansible.builtin.debug:
    msg: >-
      would first install {{ __packages_python.missing | join(', ') }} for Ansible's modules.
      Until then, check mode cannot tell which files would change.
  when: __packages_python.deferred
  changed_when: true

- name: Install Python and the package manager's bindings
  when: __packages_python.missing is truthy and not __packages_python.deferred
  block:
    - name: Install Python with the package manager's own command
      ansible.builtin.raw: "{{ __packages_python.command }}"
      args:
        executable: /bin/sh
      register: __packages_installed
      changed_when: __packages_installed.rc == 0
      # The module's own message would be "non-zero return code".
      failed_when: false

    - name: Fail if Python could not be installed
      vars:
        __testbed_is_rig_fault: true
      ansible.builtin.fail:
        msg: "Python could not be installed: {{ (__packages_installed.stdout_lines[-5:] + __packages_installed.stderr_lines[-5:]) | join(' ') }}"
      when: __packages_installed.rc != 0

    - name: Reboot into the snapshot that has Python
      edgelab.testbed._provision:
        step: reboot
        reason: to use new packages
      when: __packages_device.updater == 'transactional'
