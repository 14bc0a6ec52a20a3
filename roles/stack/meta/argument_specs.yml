---
# _variables.py reads these too, to convert each value and to say how to mend a wrong one.
argument_specs:
  main:
    short_description: Install Python, Docker and the tools of the experiments
    description:
      - Keeps a BusyBox container running, and leaves a pending update pending.
      - Needs no facts and no Python on the device. The role reboots openSUSE MicroOS.
    options:
      stack_packages:
        description: Lists the needs to install. A distro's own package names go in stack_extra_packages.
        type: list
        elements: str
        choices: [python, docker, busybox, git, wget, unzip, file, which, gcc, glibc_headers, cmake, php, tmux, stress_ng]
        default: [python, docker, busybox, git, wget, unzip, file, which, gcc, glibc_headers, cmake, php, tmux, stress_ng]
      stack_extra_packages:
        description: Lists more packages, by the distro's own names.
        type: list
        elements: str
        default: []
      stack_authorized_keys:
        description: Gives public keys to add for the login, as a list or as the text of a file.
        type: raw
        default: []
      stack_pause_updates:
        description: Pauses the distro's automatic updates. False puts them back as they were.
        type: bool
        default: true
