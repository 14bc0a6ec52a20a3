---
__study_provision: [edgelab.testbed.stack, edgelab.testbed.kernel]
