---
# Unlike disabling or masking, a drop-in leaves the user's own choice in place for later.
- name: Pause automatic updates
  ansible.builtin.copy:
    src: edgelab-paused.conf
    dest: /etc/systemd/system/{{ __stack_service }}.d/
    mode: "0644"
    directory_mode: "0755"
  loop: "{{ __stack_update_services if __stack.pause_updates else [] }}"
  loop_control:
    loop_var: __stack_service
  register: __stack_paused

- name: Resume automatic updates
  ansible.builtin.file:
    path: /etc/systemd/system/{{ __stack_service }}.d/edgelab-paused.conf
    state: absent
  loop: "{{ [] if __stack.pause_updates else __stack_update_services }}"
  loop_control:
    loop_var: __stack_service
  register: __stack_resumed

# A handler would run too late: after the packages, and after the trials that follow testbed_prepare.
- name: Reload systemd's units  # noqa: no-handler
  ansible.builtin.systemd_service:
    daemon_reload: true
  when: __stack_device.runs_systemd and (__stack_paused is changed or __stack_resumed is changed)

- name: Pause the distro's own update check, and keep the user's line as a comment
  ansible.builtin.replace:
    path: "{{ __stack_setting.file }}"
    regexp: ^[ \t]*{{ __stack_setting.key }}=(?!{{ __stack_setting.paused }}$).*$
    replace: '#edgelab-testbed saved: \g<0>\n{{ __stack_setting.key }}={{ __stack_setting.paused }}'
  loop: "{{ __stack_update_settings if __stack.pause_updates else [] }}"
  loop_control:
    loop_var: __stack_setting
  register: __stack_edited
  # The module returns 257 for a file that the device does not have.
  failed_when: &unless_absent __stack_edited is failed and __stack_edited.rc | default(0) != 257

- name: Restore the user's line for the update check
  ansible.builtin.replace:
    path: "{{ __stack_setting.file }}"
    regexp: '^#edgelab-testbed saved: (.*)\n{{ __stack_setting.key }}={{ __stack_setting.paused }}$'
    replace: \1
  loop: "{{ [] if __stack.pause_updates else __stack_update_settings }}"
  loop_control:
    loop_var: __stack_setting
  register: __stack_edited
  failed_when: *unless_absent
