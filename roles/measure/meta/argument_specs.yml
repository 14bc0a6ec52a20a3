---
argument_specs:
  main:
    short_description: Run the system benchmarks or the post-quantum tests on a device (internal)
    description: The playbooks C(benchmark), C(pqc) and C(study) run this role.
    options: {}
