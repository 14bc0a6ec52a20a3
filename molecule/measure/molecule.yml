---
platforms:
  - name: edgelab-measure${TESTBED_CONTAINER_SUFFIX}
    image: ${TESTBED_MEASURE_IMAGE:-debian-13-tools}
scenario:
  # A measurement is not idempotent.
  test_sequence: [destroy, create, converge, verify, destroy]
