---
# An experiment in ordinary Ansible. The callback edgelab.testbed.outcomes records each outage and writes the report.
# THIS CUTS THE POWER, and nothing restores the device afterwards. Use a spare one.
- name: Cut the power during an update
  hosts: testbed
  gather_facts: false
  become: true
  tasks:
    - name: Fail unless the inventory allows a power cut
      ansible.builtin.fail:
        msg: Set testbed_allow_power_cut to true, and only for a spare device.
      when: not testbed_allow_power_cut | default(false) | bool

    - name: Start the update in the background
      ansible.builtin.command: systemd-run --setenv=DEBIAN_FRONTEND=noninteractive apt-get --yes dist-upgrade
      changed_when: true

    - name: Let the update get under way
      ansible.builtin.wait_for:
        timeout: "{{ cut_after | default(20) }}"

    - name: Cut the power
      edgelab.testbed.smart_plug:
        host: "{{ testbed_power.host }}"
        port: "{{ testbed_power.port | default(omit) }}"
        outlet: "{{ testbed_power.outlet | default(omit) }}"
        state: cycled

    - name: Wait for the host
      ansible.builtin.wait_for_connection:
        timeout: "{{ boot_timeout | default(300) }}"

    - name: Check that no package is half installed
      ansible.builtin.command: dpkg --audit
      register: audit
      changed_when: false
      failed_when: audit.rc != 0 or audit.stdout != ""
