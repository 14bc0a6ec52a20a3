import asyncio
import dataclasses
import os
import select

import pytest
from ansible_collections.edgelab.testbed.plugins.module_utils._errors import RigError
from ansible_collections.edgelab.testbed.plugins.plugin_utils._lab import accelerator, host
from ansible_collections.edgelab.testbed.plugins.plugin_utils._lab.arch import ARCHES, host_arch
from ansible_collections.edgelab.testbed.plugins.plugin_utils._lab.hardware import Hardware

ARCH = ARCHES["x86_64"]
PANIC = "echo 'Kernel panic - not syncing: VFS: Unable to mount root fs'"


def arch_with_qemu(folder, script):
    program = folder / "qemu"
    program.write_text(f"#!/bin/sh\n{script}\n")
    program.chmod(0o755)
    return dataclasses.replace(ARCH, qemu=str(program))


@pytest.mark.parametrize(
    ("offered", "script", "chosen"),
    [(True, PANIC, "kvm"), (False, PANIC, "tcg"), (True, "exit 1", "tcg"), (True, "exit 0", "tcg")],
)
def test_kvm_is_used_only_if_it_ran_a_kernel(offered, script, chosen, tmp_path, monkeypatch):
    monkeypatch.setattr(accelerator, "kvm_available", lambda _: offered)
    assert asyncio.run(accelerator.choose_hardware(arch_with_qemu(tmp_path, script), tmp_path)).accelerator == chosen


def test_kvm_that_hangs_is_not_proven(tmp_path):
    hardware = Hardware(arch_with_qemu(tmp_path, "exec sleep 600"), "kvm")
    assert not asyncio.run(accelerator.runs_a_kernel(hardware, tmp_path, timeout=0.1))


@pytest.mark.parametrize(
    ("node", "flags", "offered"), [("cpuinfo", "fpu svm", True), ("cpuinfo", "fpu", False), ("absent", "vmx", False)]
)
def test_kvm_needs_its_node_and_the_cpu_flag(node, flags, offered, tmp_path):
    (tmp_path / "cpuinfo").write_text(f"flags : {flags}\n")
    assert accelerator.kvm_available(ARCH, tmp_path / node, tmp_path / "cpuinfo") == offered


def test_cancelled_program_takes_its_children_along(tmp_path):
    pid_file = tmp_path / "pid"

    async def cancel():
        task = asyncio.create_task(host.run("sh", "-c", 'sleep 600 & echo $! >"$0"; wait', pid_file, timeout=600))
        async with asyncio.timeout(30):
            while not (pid_file.exists() and pid_file.read_text()):
                await asyncio.sleep(0.01)
        child = os.pidfd_open(int(pid_file.read_text()))
        task.cancel()
        await asyncio.wait([task])
        return child

    assert select.select([asyncio.run(cancel())], [], [], 30)[0]


def test_missing_program_names_its_package():
    with pytest.raises(RigError, match=r"needs no-such-tool\. .*install its-package$"):
        host.require({"sh": "dash", "no-such-tool": "its-package"})


def test_unknown_architecture_is_named(monkeypatch):
    monkeypatch.setattr("platform.machine", lambda: "s390x")
    with pytest.raises(RigError, match=r"s390x.*x86_64"):
        host_arch()


def test_missing_subordinate_ids_get_a_free_range(tmp_path):
    table = tmp_path / "subuid"
    with pytest.raises(RigError, match="--add-subuids 100000-165535"):
        host.require_subordinate_ids(table, "ada", 1000)
    table.write_text("# comment\n1000:100000:65536\nbob:165536:10\n")
    host.require_subordinate_ids(table, "ada", 1000)
    with pytest.raises(RigError, match=r"--add-subuids 165546-231081 .* bob"):
        host.require_subordinate_ids(table, "bob", 1001)


def test_apparmor_is_blamed_only_where_it_restricts(tmp_path):
    restriction = tmp_path / host.APPARMOR_RESTRICTION.name
    assert "max_user_namespaces" in host.explain_namespaces("denied", restriction)
    restriction.write_text("1\n")
    assert "sysctl kernel.apparmor_restrict_unprivileged_userns=0" in host.explain_namespaces("denied", restriction)


@pytest.mark.parametrize(
    ("output", "fix"),
    [("W: NO_PUBKEY 0123", "debian-archive-keyring"), ("E: Failed to fetch", "network"), ("No space left", "Free")],
)
def test_failed_build_shows_fix_and_output(output, fix):
    assert fix in host.explain_build(output)
    assert host.explain_build(output).endswith(output)
