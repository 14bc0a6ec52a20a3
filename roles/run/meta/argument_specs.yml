---
argument_specs:
  main:
    short_description: Select the devices of a run, and open and close its results folder (internal)
    options: {}
