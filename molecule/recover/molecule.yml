---
platforms:
  - name: edgelab-recover${TESTBED_CONTAINER_SUFFIX}
    image: ${TESTBED_RECOVER_IMAGE:-debian-13}
