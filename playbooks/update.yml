---
- name: Select the devices
  hosts: all:localhost
  gather_facts: false
  strategy: linear
  tags: [always]
  roles:
    - edgelab.testbed._run

- name: Check the input before any device is touched
  hosts: "{{ testbed_hosts | default('testbed') }}"
  gather_facts: false
  strategy: linear
  tags: [always]
  any_errors_fatal: true
  tasks:
    - name: Check the input and open the run
      ansible.builtin.import_role:
        name: edgelab.testbed._update
        tasks_from: check

- name: Examine every device, and download its update
  hosts: "{{ testbed_hosts | default('testbed') }}"
  gather_facts: false
  strategy: linear
  tags: [always]
  roles:
    - edgelab.testbed._update

- name: End with the download, if only that is asked for
  hosts: "{{ testbed_hosts | default('testbed') }}"
  gather_facts: false
  strategy: linear
  tags: [never, download]
  tasks:
    - name: Record that the device has its download
      edgelab.testbed._update:
        step: record_download
        run: "{{ __run_opened }}"
      when: __update_surveyed.queue is not none and not __update_surveyed.is_begun

# The groups are in the order in which the surveys happened to end, and `all` in that of the inventory.
- name: Update the devices that an earlier run left unfinished or failed
  hosts: "{{ ['all', '&__update_again'] if '__update_again' in groups else '!all' }}"
  gather_facts: false
  strategy: linear
  serial: "{{ hostvars[groups.__update_again[0]].__update_checked.update_waves if '__update_again' in groups else 1 }}"
  tasks:
    - name: Update the device
      ansible.builtin.import_role:
        name: edgelab.testbed._update
        tasks_from: apply

- name: Update the others in waves, until one fails
  hosts: "{{ ['all', '&__update_ready'] if '__update_ready' in groups else '!all' }}"
  gather_facts: false
  strategy: linear
  serial: "{{ hostvars[groups.__update_ready[0]].__update_checked.update_waves if '__update_ready' in groups else 1 }}"
  tasks:
    - name: Update the device
      ansible.builtin.import_role:
        name: edgelab.testbed._update
        tasks_from: apply

- name: Report
  hosts: "{{ testbed_hosts | default('testbed') }}"
  gather_facts: false
  strategy: linear
  tags: [always]
  tasks:
    - name: Close the run
      ansible.builtin.import_role:
        name: edgelab.testbed._run
        tasks_from: close
      check_mode: false
