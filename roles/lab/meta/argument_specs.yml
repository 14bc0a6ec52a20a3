---
argument_specs:
  main:
    short_description: Start a host's lab device (internal)
    description:
      - Starts the virtual device that the inventory variable C(testbed_lab) describes.
      - Sets the host's connection, plug, console and restore variables.
    options: {}
