---
# _variables.py reads these too, to convert each value and to say how to mend a wrong one.
argument_specs:
  main:
    short_description: Install a kernel series, hold it, and reboot into it
    description:
      - Where the distro does not offer the series, the role changes nothing and names the series on offer.
      - Needs no facts and no Python on the device.
    options:
      kernel_series:
        description: Names the series in quotes, such as "6.12". The word keep leaves the kernel alone.
        type: str
        default: '6.12'
      kernel_hold:
        description: Keeps the kernel out of updates. False also releases an earlier hold.
        type: bool
        default: true
