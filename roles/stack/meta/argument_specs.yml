---
# The action validates and defaults these, so that text from `-e name=value` works too.
argument_specs:
  main:
    short_description: Install Python, Docker and the tools of the experiments
    description:
      - Keeps a BusyBox container running, and leaves a pending update pending.
      - Needs no facts and no Python on the device. It reboots openSUSE MicroOS once.
    options:
      stack_pause_updates:
        description: Pauses the distro's automatic updates. V(false) puts them back as they were.
        type: raw
        default: true
