---
platforms:
  - name: edgelab-apt${TESTBED_CONTAINER_SUFFIX}
    image: ${TESTBED_APT_IMAGE:-debian-13}
