---
# What each part of the hardening writes:
#   trees      Folders of files/, which are laid over the device's root
#   programs   Files in /usr/local/lib/edgelab-harden that run these verbs of the updater's script
#   texts      Other files there
__harden_parts:
  self_repair:
    trees: [heal, "{updater}"]
    programs:
      record:
        verbs: [hook]
        settings: {STORE: /var/lib/edgelab-harden}
      repair:
        verbs: [adopt, repair, revive]
        settings: {STORE: /var/lib/edgelab-harden, IS_SELF_REPAIR: "1"}
        # apt is to see the kept packages as its only source.
        apt_settings: {FROZEN: "1"}
      status:
        verbs: [publish, notify]
        parts: [status]
  rescue:
    trees: [rescue, "rescue-{updater}"]
    texts: {updater: "{updater}\n"}
  boot_files:
    trees: [boot]
    programs:
      examine-boot:
        verbs: [examine_boot]
        settings: {STORE: /var/lib/edgelab-harden}
  watchdog:
    trees: [watchdog]
__harden_has_part:
  self_repair: "{{ __harden_has_self_repair }}"
  rescue: "{{ __harden_has_rescue }}"
  boot_files: "{{ 'boot' in __harden_device.has if __harden_device.boot == 'kept' else __harden_device.boot not in ['off', 'rescue', 'ubuntu'] }}"
  watchdog: "{{ 'watchdog' in __harden_device.has and 'own watchdog' not in __harden_device.has }}"
__harden_busybox: /usr/local/lib/edgelab-harden/busybox
__harden_service_link: /etc/systemd/system/multi-user.target.wants/edgelab-heal.service

__harden_has_self_repair: "{{ __harden_device.updater in ['apt', 'pacman', 'dnf'] }}"
__harden_is_wanted: "{{ __harden.state == 'present' }}"
__harden_has_rescue: "{{ __harden_device.boot not in ['off', 'ubuntu'] }}"
__harden_watchdog: >-
  {% if 'watchdog' not in __harden_device.has %} has no watchdog
  {% elif __harden_has_part.watchdog %} has a watchdog
  {% else %} keeps its own watchdog setting {% endif %}
__harden_boot_words:
  "off": ""
  pending: "has a kept set of boot files whose protection is pending until its next reboot, has a rescue, "
  failed: "has a rescue but only one set of boot files, since the kept set failed its try, "
  selected: "boots from a kept set of files, has a rescue, "
  rescue: "has a rescue but only one set of boot files, "
  kept: "keeps what harden_boot has installed, "
  ubuntu: "keeps Ubuntu's own sets of boot files, "
__harden_in_words: >-
  {% if not __harden_is_wanted and 'aside' in __harden_device.has %}
  is not hardened; what its repairs set aside is in /var/lib/edgelab-testbed/aside
  {% elif not __harden_is_wanted %} is not hardened
  {% elif __harden_device.distro == 'nixos' %} is hardened: flushes the Nix store
  {% elif __harden_has_self_repair %} is hardened: flushes its updates, repairs itself at boot,
  {{ __harden_boot_words[__harden_boot_files.boot | default(__harden_device.boot)] }}{{ __harden_watchdog | trim }}
  {% elif __harden_device.updater == 'nix' %} is hardened: flushes the Nix store, {{ __harden_watchdog | trim }}
  {% elif __harden_has_part.watchdog %} is hardened: has a watchdog
  {% else %} {{ __harden_watchdog | trim }}, and nothing to harden in its updater {% endif %}
