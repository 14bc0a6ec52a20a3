import json
import os
from pathlib import Path

import pytest


@pytest.fixture(scope="module")
def records():
    runs = Path(os.environ["MOLECULE_EPHEMERAL_DIRECTORY"], "results").glob("*/records.jsonl")
    lines = map(json.loads, max(runs).read_text().splitlines())
    return {record["metric"]: record for record in lines if record["kind"] == "measurement"}


def test_each_metric_has_a_figure_or_a_reason(records):
    assert sum(record["category"] in ("cpu", "ram", "disk") for record in records.values()) == 22
    for record in records.values():
        assert bool(record["value"]) != bool(record["reason"])
        assert not record["value"] or (len(record["samples"]) > 1 and record["tool"]["version"] and record["arguments"])


def test_the_packaged_tools_give_their_figures(records):
    names = ["AES-256", "Blowfish", "Twofish", "ChaCha20Poly1305", "Copy128MiB", "Copy128MiB-FixedSize"]
    assert all(records[name]["value"] for name in [*names, "Unpack Kernel", "1000 files-1MB"])
    # A container's seccomp profile may forbid it.
    assert records["DiskSeqRead"]["value"] or "io_uring" in records["DiskSeqRead"]["reason"]
    assert "phoronix" in records["Coremark-Size666"]["reason"]


def test_the_thesis_algorithms_are_timed_under_its_load(records):
    timed = [record for record in records.values() if record["category"] in ("ml-kem", "ml-dsa")]
    assert len(timed) == 18
    assert {record["tool"]["version"] for record in timed} == {"0.13.0"}
    assert {record["conditions"]["load"] for record in timed} == {"stress-ng --cpu 4 --vm 2 --vm-bytes 75%"}


def test_all_three_handshakes_work(records):
    assert [bool(record["value"]) for record in records.values() if record["category"] == "tls"] == [True] * 3


def test_sizes_are_those_of_the_specifications(records):
    sizes = {
        "Falcon-512 public key": 897,
        "sntrup761 ciphertext": 1039,
        "SLH-DSA-SHA2-128f signature": 17088,
        "RSA-2048 public key": 294,
        "RSA-OAEP-2048 ciphertext": 256,
        "ECDH-P-256 public key": 91,
        "Ed25519 signature": 64,
    }
    assert {name: records[name]["value"] for name in sizes} == sizes
    assert all(records[f"Ed25519 {part}"]["value"] for part in ("sign 1 kB", "verify 1 MB", "peak memory"))


def test_nothing_is_left_behind(host):
    assert not host.file("/root/edgelab-testbed-work").exists
    assert not {"stress-ng", "openssl"} & set(host.check_output("cat /proc/[0-9]*/comm; true").split())
