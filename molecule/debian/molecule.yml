---
platforms:
  - name: edgelab-dietpi${TESTBED_CONTAINER_SUFFIX}
    image: ${TESTBED_DIETPI_IMAGE:-debian-12-stack}
    groups: [dietpi]
  - name: edgelab-raspios${TESTBED_CONTAINER_SUFFIX}
    image: ${TESTBED_RASPIOS_IMAGE:-debian-13-stack}
    groups: [raspios]
ansible:
  playbooks:
    prepare: ../shared/dress.yml
    converge: ../shared/provision.yml
