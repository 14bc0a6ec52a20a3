import os
from pathlib import Path

import yaml


def pytest_configure(config):
    """Has testinfra use podman directly, since its way through Ansible needs Python in the container."""
    inventory = yaml.safe_load(Path(os.environ["MOLECULE_INVENTORY_FILE"]).read_text())
    config.option.hosts = ",".join(f"podman://{name}" for name in inventory["all"]["hosts"])
