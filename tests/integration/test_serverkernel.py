"""The library OS and the serverkernel under QEMU, for both architectures, and a fuzz test of the payload's parser."""

import hashlib
import os
import random
import shutil
import socket
import struct
import subprocess
import sys
from collections import Counter

import pytest
from support.playbooks import CHECKOUT
from support.unikernels import SOURCES, build, guest, instances, serverkernel, workload_tests

ARCHES = ("x86_64", "aarch64")
TOOLS = ["make", *(name for arch in ARCHES for name in (f"{arch}-linux-gnu-gcc", f"qemu-system-{arch}"))]
pytestmark = pytest.mark.skipif(not all(map(shutil.which, TOOLS)), reason=f"needs {', '.join(TOOLS)}")
MOST_CODE_BYTES = 16384
FUZZ_CASES, FUZZ_SEED = int(os.environ.get("FUZZ_CASES", "20000")), int(os.environ.get("FUZZ_SEED", "1"))
# In a network namespace of its own, where the loopback has a further address to send from.
FROM_ANOTHER_ADDRESS = """
import socket, sys
from support.unikernels import guest, serverkernel
with serverkernel.connected(guest(sys.argv[1], sys.argv[2], address="0.0.0.0")) as client:
    payload = client.payload(open(sys.argv[3], "rb").read(), 1)
    with socket.socket(type=socket.SOCK_DGRAM) as stranger:
        stranger.bind(("192.0.2.1", 0))
        stranger.sendto(payload, client.link.getpeername())
        # Had the stranger's copy run, this one would be refused as a replay.
        client.run(payload)
"""


@pytest.fixture(scope="module", params=ARCHES)
def arch(request):
    return request.param


@pytest.fixture(scope="module")
def built(arch, tmp_path_factory):
    targets = ("workload.unikernel", "server.unikernel", "md5.task", "echo.task")
    return build(tmp_path_factory.mktemp(arch), *targets, arch=arch).parent


@pytest.fixture
def server(built, arch):
    return guest(built / "server.unikernel", arch)


def test_the_unikernel_serves_the_workload(built, arch):
    runtime = guest(built / "workload.unikernel", arch)
    for test, size in [("steps", 3), ("md5", 1000), ("latency", 100), ("echo", 100), ("receive", 3)]:
        # Each of these checks the answers that it gets.
        assert min(getattr(workload_tests, test)(runtime, size).values()) > 0


def test_a_long_request_is_acknowledged_with_data_before_its_end(built, arch):
    with (
        instances.running(guest(built / "workload.unikernel", arch)) as (instance, _),
        socket.create_connection(("127.0.0.1", instance.port), 60) as link,
    ):
        link.sendall(b"r" + bytes(5000))
        assert link.recv(9) == b" "


def test_the_unikernel_outlives_clients_that_reset_their_connections(built, arch):
    with instances.running(guest(built / "workload.unikernel", arch)) as (instance, _):
        for _ in range(200):
            with socket.create_connection(("127.0.0.1", instance.port), 60) as link:
                link.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
                link.sendall(b"r" + bytes(3000))
                link.recv(1)
        assert workload_tests.ask(instance.port, b"rabc", 60) == ["3"]


def test_the_mmu_is_on(built, arch, tmp_path):
    monitor = ("-monitor", f"unix:{tmp_path}/m,server=on,wait=off")
    with instances.running(guest(built / "workload.unikernel", arch, *monitor)), socket.socket(socket.AF_UNIX) as link:
        link.settimeout(60)
        link.connect(f"{tmp_path}/m")
        link.sendall(b"gva2gpa 0x100000000\n")
        answer = next(line for line in link.makefile() if line.startswith(("gpa:", "Unmapped")))
    assert answer.strip() == "Unmapped"


def test_the_papers_tasks_run_and_give_right_results(server, built, monkeypatch):
    monkeypatch.chdir(built)
    assert len(serverkernel.md5_task(server, 1000)) == 8
    assert len(serverkernel.echo_task(server, 100)) == 3


def test_only_a_fresh_authentic_payload_runs(server, built):
    code = (built / "md5.task").read_bytes()
    with serverkernel.connected(server) as earlier_start:
        foreign = earlier_start.payload(code, 1)
    with serverkernel.connected(server) as client:
        old, used, fresh = (client.payload(code, 1) for _ in range(3))
        client.run(used)
        refused = [
            ("replayed", used),
            ("replayed", old),
            ("not authentic", foreign),
            ("not authentic", fresh[:30] + bytes([fresh[30] ^ 1]) + fresh[31:]),
            ("malformed", fresh[:-1]),
            ("malformed", b"?"),
            ("oversized", client.payload(code.ljust(MOST_CODE_BYTES + 1), 1)),
            ("oversized", client.payload(code.ljust(60000), 1)),
        ]
        for verdict, payload in refused:
            with pytest.raises(instances.MeasurementError, match=verdict):
                client.run(payload)
        assert client.run(fresh)[:16] == hashlib.md5(bytes(16)).digest()
        assert client.run(client.payload(code.ljust(MOST_CODE_BYTES), 2))[:16] == workload_tests.md5_chain(2)


def test_a_payload_from_outside_the_loopback_is_ignored(built, arch):
    network = 'PATH=$PATH:/usr/sbin; ip link set lo up && ip address add 192.0.2.1/32 dev lo && exec "$@"'
    command = [sys.executable, "-c", FROM_ANOTHER_ADDRESS, built / "server.unikernel", arch, built / "md5.task"]
    env = os.environ | {"PYTHONPATH": f"{CHECKOUT}/collections:{CHECKOUT}/tests"}
    isolated = ["unshare", "--map-root-user", "--net", "sh", "-c", network, "sh", *command]
    done = subprocess.run(isolated, env=env, capture_output=True, text=True, timeout=120, check=False)
    assert done.returncode == 0, done.stderr


def right_verdict(key, last_sequence, payload):
    """The format's rules, on Python's own BLAKE2s."""
    if len(payload) > 24 + MOST_CODE_BYTES + 32:
        return "oversized"
    if len(payload) <= 24 + 32 or payload[:8] != b"TASK" + struct.pack("<I", len(payload) - 24 - 32):
        return "malformed"
    if payload[-32:] != hashlib.blake2s(payload[:-32], key=key).digest():
        return "not authentic"
    return "accepted" if int.from_bytes(payload[8:16], "little") > last_sequence else "replayed"


def fuzz_case(draw):
    key, (last_sequence, sequence) = draw.randbytes(32), draw.choices([0, 1, 2, 2**32, 2**63, 2**64 - 1], k=2)
    size = draw.randrange(200) if draw.random() < 0.95 else MOST_CODE_BYTES + draw.randrange(-2, 3)
    payload = bytearray(serverkernel.signed_payload(key, sequence, draw.randbytes(size), draw.getrandbits(64)))
    for _ in range(draw.randrange(3)):
        at = draw.randrange(len(payload) + 1)
        match draw.randrange(5):
            case 0:
                payload[at : at + 1] = [byte ^ 1 << draw.randrange(8) for byte in payload[at : at + 1]]
            case 1:
                del payload[at:]
            case 2:
                payload[at:at] = draw.randbytes(draw.randrange(1, 70))
            case 3:
                payload[4:8] = struct.pack("<I", draw.choice([0, size + 1, 2**31, 2**32 - 56, 2**32 - 1]))
            case 4:
                payload[-32:] = hashlib.blake2s(payload[:-32], key=key).digest()
    return key, last_sequence, bytes(payload)


def test_the_parser_agrees_with_the_format_on_mutated_payloads(tmp_path):
    sources = [SOURCES / "serverkernel" / name for name in ("payload.c", "blake2s.c")]
    options = ["-O1", "-fsanitize=address,undefined", "-fno-sanitize-recover=all", f"-I{sources[0].parent}"]
    harness = CHECKOUT / "tests/support/check_payloads.c"
    subprocess.run(["cc", *options, "-o", tmp_path / "check", harness, *sources], check=True)
    draw = random.Random(FUZZ_SEED)
    cases = [fuzz_case(draw) for _ in range(FUZZ_CASES)]
    data = b"".join(key + struct.pack("<QQ", last, len(payload)) + payload for key, last, payload in cases)
    verdicts = subprocess.run([tmp_path / "check"], input=data, stdout=subprocess.PIPE, check=True).stdout
    right = [right_verdict(*case) for case in cases]
    wrong = [
        case for case, got, wanted in zip(cases, verdicts, right, strict=True) if serverkernel.VERDICTS[got] != wanted
    ]
    assert wrong[:1] == []
    assert min(Counter(right)[verdict] for verdict in serverkernel.VERDICTS) > FUZZ_CASES / 200
