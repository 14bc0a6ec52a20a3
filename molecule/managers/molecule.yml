---
platforms:
  - name: edgelab-manjaro${TESTBED_CONTAINER_SUFFIX}
    image: ${TESTBED_MANJARO_IMAGE:-debian-13-managers}
    groups: [manjaro]
  - name: edgelab-ultramarine${TESTBED_CONTAINER_SUFFIX}
    image: ${TESTBED_ULTRAMARINE_IMAGE:-debian-13-managers}
    groups: [ultramarine]
  - name: edgelab-microos${TESTBED_CONTAINER_SUFFIX}
    image: ${TESTBED_MICROOS_IMAGE:-debian-13-managers}
    groups: [microos]
ansible:
  playbooks:
    prepare: ../shared/dress.yml
    converge: ../shared/provision.yml
