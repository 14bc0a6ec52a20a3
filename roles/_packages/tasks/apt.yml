---
- name: Install the packages with apt
  ansible.builtin.apt:
    name: "{{ __packages_plan.packages }}"
    install_recommends: false
    fail_on_autoremove: true
    allow_downgrade: true
    lock_timeout: 600

- name: Mark the dependencies as automatically installed
  ansible.builtin.command:
    argv: "{{ ['apt-mark', 'auto'] + __packages_plan.dependencies }}"
  when: __packages_plan.dependencies is truthy
  changed_when: true
