---
- name: Bring up the lab device, once in a run
  when: __lab_site is not defined
  block:
    - name: Start the lab device
      edgelab.testbed._lab:
        step: start
        options: "{{ testbed_lab }}"
      register: __lab_device
      check_mode: false

    - name: Connect to the lab device like any other
      ansible.builtin.set_fact:
        ansible_host: "{{ __lab_device.site.ansible_host }}"
        ansible_port: "{{ __lab_device.site.ansible_port }}"
        # These older names outrank the two above, and may be left from a real device's inventory.
        ansible_ssh_host: "{{ __lab_device.site.ansible_host }}"
        ansible_ssh_port: "{{ __lab_device.site.ansible_port }}"
        ansible_ssh_common_args: "{{ __lab_device.site.ansible_ssh_common_args }}"
        testbed_power: "{{ __lab_device.site.testbed_power }}"
        testbed_console: "{{ __lab_device.site.testbed_console }}"
        testbed_restore: "{{ testbed_restore | default(__lab_device.site.testbed_restore) }}"
      no_log: true

    - name: Take the login that the lab has made
      ansible.builtin.set_fact:
        ansible_user: "{{ __lab_device.site.ansible_user }}"
        ansible_ssh_private_key_file: "{{ __lab_device.site.ansible_ssh_private_key_file }}"
        ansible_become_password: "{{ __lab_device.site.ansible_become_password }}"
        ansible_python_interpreter: "{{ __lab_device.site.ansible_python_interpreter | default(omit) }}"
      when: __lab_device.site.ansible_user is defined
      no_log: true

    # Last, because the block's condition is tested anew for each task. A skipped task overwrites what it registers.
    - name: Remember the lab device
      ansible.builtin.set_fact:
        __lab_site: "{{ __lab_device.site | combine({'ansible_become_password': none}) }}"
      no_log: true
