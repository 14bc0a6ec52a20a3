---
argument_specs:
  main:
    short_description: Take a device through the whole thesis (internal)
    description: The playbook C(edgelab.testbed.study) runs this role.
    options: {}
