"""Imports go downwards only, as docs/explanation/architecture.md draws them."""

import ast
import graphlib
from collections import defaultdict

import pytest
from support.playbooks import CHECKOUT

PLUGINS = CHECKOUT / "plugins"
PACKAGES = PLUGINS / "plugin_utils"
LAYERS = [
    {"_boot_symptoms", "_heartbeat", "_paths", "_stats", "_text", "_values"},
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


def imports_of(file, root=PLUGINS):
    """Yields each imported name in full, with ours starting at plugin_utils or module_utils."""
    folders = file.relative_to(root).parent.parts
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            start = folders[: len(folders) + 1 - node.level] if node.level else ()
            module = node.module.split(".") if node.module else []
            yield from ([*start, *module, alias.name] for alias in node.names)


def import_cycle(root):
    """Returns the modules of one cycle, or None. Imports inside functions count."""
    modules = {file.relative_to(root).with_suffix("").parts: file for file in root.rglob("*.py")}
    modules = {parts[:-1] if parts[-1] == "__init__" else parts: file for parts, file in modules.items()}
    graph = defaultdict(set)
    for module, file in modules.items():
        for name in map(tuple, imports_of(file, root)):
            # The last part is either a module, or a name that the module before it defines.
            if imported := next((it for it in (name, name[:-1]) if it in modules), None):
                graph[".".join(module)].add(".".join(imported))
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        return set(error.args[1])
    return None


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


def test_there_is_no_import_cycle():
    assert import_cycle(PLUGINS) is None


def test_a_cycle_through_an_import_in_a_function_is_found(tmp_path):
    (tmp_path / "power").mkdir()
    (tmp_path / "power/backend.py").write_text("def open_backend():\n    from . import plug\n")
    (tmp_path / "power/plug.py").write_text("from .backend import Reading\n")
    assert import_cycle(tmp_path) == {"power.backend", "power.plug"}


def test_no_two_classes_share_a_name():
    files = defaultdict(list)
    for file in sorted(PLUGINS.rglob("*.py")):
        for node in ast.walk(ast.parse(file.read_text())):
            # Ansible finds its plugins by these two names.
            if isinstance(node, ast.ClassDef) and node.name not in ("ActionModule", "CallbackModule"):
                files[node.name].append(str(file.relative_to(PLUGINS)))
    assert {name: places for name, places in files.items() if len(places) > 1} == {}
