---
# The file of the distro's family overrides these, and the distro's own file overrides that.
# The packages for each need.
__stack_needs: {}
# More packages for a need, which only some releases have.
__stack_needs_if_offered: {}
# The services that run automatic updates.
__stack_update_services: []
# The settings that turn on automatic updates, each with a file, a key and the value that pauses them.
__stack_update_settings: []

# Another package may already supply the command, such as Docker's own, and ours would conflict with it.
__stack_commands:
  docker: dockerd
  docker.io: dockerd
  moby-engine: dockerd
  docker-cli: docker
  busybox: busybox
  busybox-static: busybox

__stack_names: "{{ __stack.needs | map('extract', __stack_needs) | flatten + __stack.extra_packages }}"
__stack_names_if_offered: >-
  {{ __stack.needs | select('in', __stack_needs_if_offered) | map('extract', __stack_needs_if_offered) | flatten }}
__stack_is_nixos: "{{ __stack_device.updater == 'nix' }}"
# In check mode, Python, Docker and our service may be yet to come.
__stack_can_run_modules: >-
  {{ (__stack_device.has_python or not __stack_nixos.deferred | default(false)) if __stack_is_nixos
     else not __packages_python.deferred }}
__stack_can_start: >-
  {{ not (__stack_nixos if __stack_is_nixos else __stack_plan).deferred | default(false)
     and not (__stack_device.is_check and __stack_unit is changed) }}
