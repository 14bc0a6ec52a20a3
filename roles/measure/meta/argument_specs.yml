---
argument_specs:
  main:
    short_description: Run a suite of measurements on a device (internal)
    description: The playbooks C(benchmark), C(pqc), C(runtimes) and C(study) run this role.
    options: {}
