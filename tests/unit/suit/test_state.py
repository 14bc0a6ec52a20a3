"""What must never go back: an HSS-LMS key's index, and a device's sequence number."""

import os
import random
import signal
import subprocess
import sys
import time

import pyhsslms
import pytest
from ansible_collections.edgelab.testbed.plugins.module_utils._errors import InputError
from ansible_collections.edgelab.testbed.plugins.module_utils._suit import files
from ansible_collections.edgelab.testbed.plugins.module_utils._suit.envelope import RefusedError
from ansible_collections.edgelab.testbed.plugins.module_utils._suit.install import install
from ansible_collections.edgelab.testbed.plugins.module_utils._suit.signatures import PrivateKey
from support.playbooks import CHECKOUT
from support.suit import DEVICE, Maintainer

SIGNER = """
import os, pathlib, sys
from ansible_collections.edgelab.testbed.plugins.module_utils._suit.files import sign_with
while True:
    os.write(1, sign_with(pathlib.Path(sys.argv[1]), b"message").hex().encode() + b"\\n")
"""


@pytest.fixture
def small_key(tmp_path):
    """Quick to load, and two signatures from its first subtree's end."""
    key = pyhsslms.HssPrivateKey(2, pyhsslms.lms_sha256_m32_h5, pyhsslms.lmots_sha256_n32_w2)
    key.prv[1].q = 30
    (tmp_path / "key").write_bytes(key.serialize())
    return tmp_path / "key"


def indexes(signature):
    parsed = pyhsslms.HssSignature.deserialize(signature)
    return parsed.sig[0].q, parsed.lms_sig.q


def test_signers_that_race_and_are_killed_never_share_an_index(small_key):
    used, chance, env = [], random.Random(1), os.environ | {"PYTHONPATH": str(CHECKOUT / "collections")}
    for _ in range(4):
        signers = [subprocess.Popen([sys.executable, "-c", SIGNER, small_key], stdout=-1, env=env) for _ in range(2)]
        for signer in signers:
            lines = [signer.stdout.readline()]
            time.sleep(chance.uniform(0, 0.2))
            signer.send_signal(signal.SIGKILL)
            lines += signer.stdout.readlines()
            used += [indexes(bytes.fromhex(line.decode())) for line in lines if line.endswith(b"\n")]
            signer.wait()
    assert len(used) == len(set(used)) >= 8


def test_the_state_is_flushed_before_the_signature_leaves_even_through_a_link(small_key, monkeypatch):
    (link := small_key.with_name("link")).symlink_to(small_key)
    before, flushed = small_key.read_bytes(), []
    monkeypatch.setattr(os, "fsync", lambda _: flushed.append(small_key.read_bytes() != before))
    assert indexes(files.sign_with(link, b"")) == (0, 30)
    assert (flushed, link.is_symlink()) == ([False, True], True)
    small_key.with_name("twin").hardlink_to(small_key)
    with pytest.raises(InputError, match="another name"):
        files.sign_with(small_key, b"")


def test_a_key_that_is_used_up_or_cut_short_signs_nothing(small_key):
    key = pyhsslms.HssPrivateKey.deserialize(small_key.read_bytes())
    key.prv[0].q, key.prv[1].q = 32, 31
    small_key.write_bytes(key.serialize())
    assert PrivateKey(small_key.read_bytes()).signatures_left == 1
    files.sign_with(small_key, b"")
    with pytest.raises(InputError, match="used up"):
        files.sign_with(small_key, b"")
    for length in (0, 9, 72, 100, -1):
        with pytest.raises(InputError, match="cannot be read"):
            PrivateKey(key.serialize()[:length])


def test_the_number_rises_before_the_installer_and_only_an_unfinished_update_may_come_again(tmp_path):
    ours, sequence = Maintainer(tmp_path), tmp_path / "sequence"

    def attempt(number, command):
        ours.sign(number)
        settings = DEVICE | {"public_key": ours.public_key.read_bytes().hex()}
        return install(settings, sequence, ours.envelope, ours.image, ["sh", "-c", command])

    sequence.write_text("1\n")
    assert attempt(3, f"grep -qx '3 unfinished' {sequence} && exit 5") == 5
    with pytest.raises(RefusedError, match="is 2, and this device has had 3"):
        attempt(2, "true")
    assert (attempt(3, "true"), sequence.read_text()) == (0, "3\n")
    with pytest.raises(RefusedError, match="has had 3"):
        attempt(3, "true")
    sequence.write_text("")
    with pytest.raises(RefusedError, match="damaged"):
        attempt(4, "true")
