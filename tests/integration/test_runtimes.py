"""runtimes on localhost, with the real compiler, podman and QEMU."""

import json
import socket
import threading

import pytest
from ansible_collections.edgelab.testbed.plugins.plugin_utils._lab.accelerator import kvm_available
from ansible_collections.edgelab.testbed.plugins.plugin_utils._lab.arch import host_arch
from support import minimal_linux
from support.containers import MISSING_TOOLS, podman
from support.lab import needs_lab
from support.playbooks import environment, only_run, play, valid_records

# As support.containers.RUN says on the command line.
PODMAN = """
[containers]
default_ulimits = ["nofile=4096:4096", "nproc=4096:4096"]
[engine]
runtime = "runc"
"""


def measured(folder, **variables):
    (folder / "podman.conf").write_text(PODMAN)
    here = {"ansible_connection": "local", "runtimes_profile": "quick", **variables}
    result = play(folder, "runtimes", {"here": here}, env=environment(CONTAINERS_CONF=str(folder / "podman.conf")))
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
        records = measured(tmp_path, runtimes_echo_endpoints=endpoints, runtimes_select="native,board,silent,steps")
    assert reasons(records) == {"silent UDP echo": "2 of 2 datagrams did not come back within a second"}
    assert (len(records), records["native memory"]["value"] < records["container memory"]["value"]) == (17, True)
    assert "edgelab-workload" not in podman("ps", "--all").stdout + podman("images").stdout
    assert '<section id="runtimes"' in (only_run(tmp_path) / "report.html").read_text()


@needs_lab
def test_an_image_that_qemu_boots_is_measured_and_one_that_does_not_says_why(tmp_path):
    image = minimal_linux.build(tmp_path / "image")
    images = {"minimal-linux": image, "wrong": image | {"options": "-kernel absent"}}
    chosen = ["wrong start of 1", "minimal-linux UDP echo", "minimal-linux memory"]
    records = measured(tmp_path, runtimes_images=images, runtimes_select=chosen)
    assert list(reasons(records)) == chosen[:1]
    assert records[chosen[1]]["conditions"]["emulated"] or kvm_available(host_arch())
    assert "absent" in records[chosen[0]]["reason"], json.dumps(records)
