---
# `absent` removes all of it again.
harden_state: present
# Keeps a second, verified set of boot files on a Pi's FAT partition, and adds a rescue ahead of init.
# With null, each device keeps what it has.
harden_boot: null
# A shell command that runs after a self-repair, with the status as JSON on its input.
# With null, each device keeps what it has.
harden_notify: null
