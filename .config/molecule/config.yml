---
# Shared by every scenario. A scenario lists its platforms: a name, and an image that is either
# a key of IMAGES in tests/support/containers.py or a name that podman can pull.
prerun: false
ansible:
  env:
    # Otherwise molecule may run a stale installed copy of the collection.
    ANSIBLE_COLLECTIONS_PATH: ${MOLECULE_PROJECT_DIRECTORY}/collections
  playbooks:
    create: ../shared/create.yml
    destroy: ../shared/destroy.yml
provisioner:
  connection_options:
    ansible_connection: containers.podman.podman
verifier:
  name: testinfra
scenario:
  test_sequence: [destroy, create, prepare, converge, idempotence, verify, destroy]
