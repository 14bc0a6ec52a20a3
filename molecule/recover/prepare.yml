---
- name: Interrupt an upgrade
  hosts: all
  gather_facts: false
  tasks:
    - name: Kill apt and dpkg while they upgrade foo and bar
      ansible.builtin.raw: |
        set -e
        {{ lookup('ansible.builtin.file', '../../tests/integration/updaters/apt_fixtures.sh') }}
        offer_update
        echo mine >/etc/foo.conf
        cut_in foo-preinst apt-get -y install foo bar
      args:
        executable: /bin/sh
      changed_when: true

    - name: Confirm that apt refuses to work
      ansible.builtin.raw: apt-get check 2>&1 | grep 'dpkg was interrupted'
      args:
        executable: /bin/sh
      changed_when: false
