---
# A controller in a container, for ansible-runner and AWX. docs/how-to/several-sites.md has the commands that build it.
version: 3
images:
  base_image:
    name: debian:13
dependencies:
  # This package brings the collections that edgelab.testbed needs.
  ansible_core: {package_pip: ansible}
  ansible_runner: {package_pip: ansible-runner}
  galaxy:
    collections:
      - {name: testbed/edgelab-testbed-0.3.0.tar.gz, type: file}
additional_build_files:
  - {src: edgelab-testbed-*.tar.gz, dest: testbed}
build_arg_defaults:
  ANSIBLE_GALAXY_CLI_COLLECTION_OPTS: --no-deps
options:
  package_manager_path: /usr/bin/apt-get
  skip_pip_install: true
additional_build_steps:
  prepend_base:
    # Add the programs that your power and restore commands need.
    - RUN apt-get update && apt-get install -y --no-install-recommends python3-pip openssh-client sshpass curl snmp
