"""Imports go downwards only, as docs/architecture.md draws them."""

import ast

import pytest
from support.playbooks import CHECKOUT

PACKAGES = CHECKOUT / "plugins/plugin_utils"
LAYERS = [
    {"_heartbeat", "_paths", "_stats", "_text", "_values"},
    {"_distros", "_variables"},
    {"_device", "_records"},
    {"_lab", "_updaters", "_workloads"},
    {"_settings"},
    {"_measure", "_provision", "_recover", "_report", "_trial"},
    {"_harden", "_sweep", "_update"},
    {"_ansible"},
]


def files_of(name):
    return [PACKAGES / f"{name}.py"] if (PACKAGES / f"{name}.py").exists() else list((PACKAGES / name).rglob("*.py"))


def imports_of(file):
    """Yields each imported name in full, with ours starting at plugin_utils or module_utils."""
    folders = file.relative_to(PACKAGES.parent).parent.parts
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            start = folders[: len(folders) + 1 - node.level] if node.level else ()
            module = node.module.split(".") if node.module else []
            yield from ([*start, *module, alias.name] for alias in node.names)


def test_every_package_has_a_layer():
    assert {file.relative_to(PACKAGES).parts[0].removesuffix(".py") for file in PACKAGES.rglob("*.py")} == set().union(
        *LAYERS
    )


@pytest.mark.parametrize(
    ("height", "name"), [(height, name) for height, layer in enumerate(LAYERS) for name in sorted(layer)]
)
def test_a_package_imports_only_from_the_layers_below(height, name):
    used = {parts[1] for file in files_of(name) for parts in imports_of(file) if parts[0] == "plugin_utils"}
    assert used <= {name}.union(*LAYERS[:height])


def test_the_rest_can_be_imported_without_ansible():
    files = [file for file in PACKAGES.rglob("*.py") if any(parts[0] == "ansible" for parts in imports_of(file))]
    assert {str(file.relative_to(PACKAGES)) for file in files if file.parent.name != "_ansible"} == {
        "_measure/downloads.py"
    }
