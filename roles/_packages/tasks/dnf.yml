---
- name: Install the packages with dnf
  ansible.builtin.dnf:
    name: "{{ __packages_plan.packages }}"
    use_backend: "{{ 'dnf5' if __packages_device.has_dnf5 else 'dnf4' }}"
    install_weak_deps: false
    # Takes an older version rather than upgrade what is installed.
    best: false
    allow_downgrade: true
    cacheonly: "{{ __packages_plan.deferred }}"
    lock_timeout: 600
