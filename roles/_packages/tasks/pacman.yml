---
- name: Install the packages with pacman
  community.general.pacman:
    name: "{{ __packages_plan.packages }}"
  when: __packages_already_installed is falsy

# A kernel of another series may have the same name, and the module cannot go back to an older version.
- name: Replace the packages with pacman
  ansible.builtin.command: "{{ __packages_plan.command }}"
  when: __packages_already_installed is truthy
  changed_when: true
