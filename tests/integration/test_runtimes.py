"""runtimes on localhost, with the real compiler, podman and QEMU."""

import shlex
import socket
import threading

import pytest
from ansible_collections.edgelab.testbed.plugins.plugin_utils._lab.accelerator import kvm_available
from ansible_collections.edgelab.testbed.plugins.plugin_utils._lab.arch import host_arch
from support.containers import MISSING_TOOLS, podman
from support.lab import needs_lab
from support.playbooks import environment, only_run, play, valid_records
from support.unikernels import build, unikernel_options

# As support.containers.RUN says on the command line.
PODMAN = """
[containers]
default_ulimits = ["nofile=4096:4096", "nproc=4096:4096"]
[engine]
runtime = "runc"
"""


def measured(folder, env=None, **variables):
    (folder / "podman.conf").write_text(PODMAN)
    here = {"ansible_connection": "local", "runtimes_profile": "quick", **variables}
    env = environment(CONTAINERS_CONF=str(folder / "podman.conf"), **env or {})
    result = play(folder, "runtimes", {"here": here}, env=env)
    assert result.returncode == 0, result.stdout
    return {record["metric"]: record for record in valid_records(only_run(folder)) if record["kind"] == "measurement"}


def reasons(records):
    return {name: record["reason"] for name, record in records.items() if record["reason"] or not record["value"]}


@pytest.fixture
def board():
    with socket.socket(type=socket.SOCK_DGRAM) as link:
        link.bind(("127.0.0.1", 0))

        def echo():
            while (got := link.recvfrom(2048))[0]:
                link.sendto(*got)

        (server := threading.Thread(target=echo)).start()
        yield f"127.0.0.1:{link.getsockname()[1]}"
        link.sendto(b"", link.getsockname())
        server.join()


@pytest.mark.skipif(bool(MISSING_TOOLS), reason=f"missing: {MISSING_TOOLS}")
def test_a_process_a_container_and_an_endpoint_are_measured_and_a_silent_one_says_why(tmp_path, board):
    with socket.socket(type=socket.SOCK_DGRAM) as silent:
        silent.bind(("127.0.0.1", 0))
        endpoints = {"board": board, "silent": f"127.0.0.1:{silent.getsockname()[1]}"}
        records = measured(
            tmp_path, runtimes_echo_endpoints=endpoints, runtimes_select="native,board,silent,container memory"
        )
    assert reasons(records) == {"silent UDP echo": "2 of 2 datagrams did not come back within a second"}
    assert (len(records), records["native memory"]["value"] < records["container memory"]["value"]) == (18, True)
    assert "edgelab-workload" not in podman("ps", "--all").stdout + podman("images").stdout
    assert '<section id="runtimes"' in (only_run(tmp_path) / "report.html").read_text()


@needs_lab
def test_the_built_in_guests_are_measured_with_no_settings(tmp_path):
    chosen = ["unikernel", "linux_vm UDP echo", "linux_vm MD5 CPU time for 10", "serverkernel MD5 CPU time for 10"]
    records = measured(tmp_path, runtimes_select=chosen)
    assert reasons(records) == {}
    assert records["unikernel smallest memory"]["value"] <= 4
    assert records["linux_vm UDP echo"]["conditions"]["emulated"] or kvm_available(host_arch())
    page = (only_run(tmp_path) / "report.html").read_text()
    assert "They are not Unikraft" in page
    assert "divided by the serverkernel" in page


@needs_lab
def test_a_users_image_is_measured_and_what_cannot_run_says_why(tmp_path):
    image = {"files": [str(build(tmp_path / "build", "workload.unikernel"))]}
    images = {"own": image | {"options": shlex.join(unikernel_options("workload.unikernel"))}}
    images["wrong"] = image | {"options": "-kernel absent"}
    chosen = ["own UDP echo", "wrong start of 1", "unikernel start of 1", "linux_vm start of 1"]
    # With an empty cache, and a proxy that refuses, no source can be downloaded.
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        proxies = dict.fromkeys(("http_proxy", "https_proxy"), f"http://127.0.0.1:{closed.getsockname()[1]}")
        offline = proxies | {"XDG_CACHE_HOME": str(tmp_path / "cache"), "no_proxy": ""}
        failed = reasons(measured(tmp_path, offline, runtimes_images=images, runtimes_select=chosen))
    assert failed.keys() == set(chosen[1:])
    assert "absent" in failed["wrong start of 1"]
    assert "lwip-2.2.1.tar.gz" in failed["unikernel start of 1"]
    assert "linux-image-cloud" in failed["linux_vm start of 1"]
