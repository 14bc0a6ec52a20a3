---
# The file of the distro's family overrides these, and the distro's own file overrides that.
# The packages are tried in order. A name may contain {series}, {major}, {minor} and the running kernel's {flavour}.
# Where that kernel names a board, such as rpi5, only those with {board} are tried.
__kernel_packages: []
# Patterns of the packages to hold.
__kernel_held: []
# What to do when the series is not offered.
__kernel_advice: ""

__kernel_is_nixos: "{{ __kernel_device.updater == 'nix' }}"
# Check mode leaves the old kernel running.
__kernel_is_deferred: "{{ (__kernel_nixos if __kernel_is_nixos else __kernel_plan).deferred | default(false) }}"
__kernel_hold_summary: >-
  {% if not __kernel.hold %} not held
  {% elif not __kernel.series %} left alone
  {% elif __kernel_is_nixos and not __kernel_nixos_plan.is_forced %} held unless its configuration names a kernel
  {% else %} held {% endif %}
