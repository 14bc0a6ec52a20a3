import os
import re
import uuid
from pathlib import Path

import cbor2
import pytest
from ansible_collections.edgelab.testbed.plugins.module_utils._errors import InputError
from ansible_collections.edgelab.testbed.plugins.module_utils._suit import manifest
from ansible_collections.edgelab.testbed.plugins.module_utils._suit.envelope import RefusedError, unseal
from ansible_collections.edgelab.testbed.plugins.module_utils._suit.signatures import COSE_IDS
from support.suit import Maintainer, module

SIGNATURE_BYTES = {"Ed25519": 64, "ES256": 64, "ML-DSA-44": 2420, "ML-DSA-65": 3309, "ML-DSA-87": 4627, "HSS-LMS": 4756}
DEVICE, IMAGE = manifest.DeviceClass.named("a.example", "b"), manifest.ImageDigest(bytes(32), 9)


@pytest.mark.parametrize("algorithm", COSE_IDS)
def test_each_algorithm_signs_once_and_verifies_with_its_own_key_alone(tmp_path, algorithm):
    ours, stranger = Maintainer(tmp_path / "a", algorithm), Maintainer(tmp_path / "b", algorithm)
    assert [ours.sign(7, **how)["changed"] for how in ({"check_mode": True}, {}, {})] == [True, True, False]
    assert ours.verify(newer_than=6) == {"changed": False, "algorithm": algorithm, "sequence_number": 7}
    block = cbor2.loads(cbor2.loads(ours.envelope.read_bytes()).value[2])[1]
    assert (len(cbor2.loads(block).value[3]), ours.key.stat().st_mode & 0o77) == (SIGNATURE_BYTES[algorithm], 0)
    with pytest.raises(RefusedError, match="no valid signature"):
        ours.verify(public_key=stranger.public_key)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"newer_than": 7}, "not above 7"),
        ({"vendor": "other.example"}, "another vendor"),
        ({"device_class": "other"}, "another class"),
        ({"image": __file__}, "not the one that was signed"),
        ({"path": __file__}, "not a well-formed"),
    ],
)
def test_a_refusal_says_why(tmp_path, change, reason):
    (ours := Maintainer(tmp_path)).sign(7)
    with pytest.raises(RefusedError, match=reason):
        ours.verify(**change)


@pytest.mark.parametrize(("algorithm", "stride"), [("ES256", 1), ("Ed25519", 1), ("HSS-LMS", 53), ("ML-DSA-44", 53)])
def test_no_changed_or_missing_byte_passes_or_crashes(tmp_path, algorithm, stride):
    (ours := Maintainer(tmp_path, algorithm)).sign(7, uri="https://updates.example/7")
    whole, key = ours.envelope.read_bytes(), ours.public_key.read_bytes()
    with pytest.raises(RefusedError):
        unseal(whole + b"\0", key)
    for at in {*range(70), *range(0, len(whole), stride)}:
        for damaged in (whole[:at], whole[:at] + bytes([whole[at] ^ 0x41]) + whole[at + 1 :]):
            with pytest.raises(RefusedError):
                unseal(damaged, key)


def test_bytes_after_an_hss_lms_signature_are_refused(tmp_path):
    (ours := Maintainer(tmp_path, "HSS-LMS")).sign(7)
    envelope = cbor2.loads(ours.envelope.read_bytes())
    digest, block = cbor2.loads(envelope.value[2])
    signed = cbor2.loads(block)
    longer = cbor2.dumps(cbor2.CBORTag(signed.tag, [*signed.value[:3], signed.value[3] + b"\0"]))
    forged = cbor2.CBORTag(envelope.tag, {**envelope.value, 2: cbor2.dumps([digest, longer])})
    with pytest.raises(RefusedError, match="no valid signature"):
        unseal(cbor2.dumps(forged), ours.public_key.read_bytes())


@pytest.mark.parametrize(
    ("validate", "reason"), [([23, 2], "does not test"), ([3, 15, 24, 15], "command 24"), ([3], "well-formed")]
)
def test_a_condition_that_is_absent_or_unknown_is_a_refusal(validate, reason):
    with pytest.raises(RefusedError, match=reason):
        manifest.check_conditions(
            cbor2.loads(manifest.write(1, DEVICE, IMAGE)) | {7: cbor2.dumps(validate)}, DEVICE, IMAGE
        )


def test_no_key_or_other_file_is_overwritten(tmp_path):
    ours = Maintainer(tmp_path)
    assert not module("key", private_key=ours.key, algorithm="Ed25519")["changed"]
    with pytest.raises(InputError, match="never overwritten"):
        module("key", private_key=ours.key, algorithm="ES256")
    for file in (ours.key, ours.image):
        with pytest.raises(InputError, match="not overwritten"):
            ours.sign(1, path=file)
    ours.sign(1)
    for mistaken in ({"public_key": ours.key}, {"public_key": ours.image}, {"vendor": ""}):
        with pytest.raises(InputError):
            ours.verify(**mistaken)
    ours.key.unlink()
    with pytest.raises(InputError, match="belongs to another key"):
        module("key", private_key=ours.key, algorithm="Ed25519")


@pytest.mark.skipif("SUIT_SPEC" not in os.environ, reason="set SUIT_SPEC to a clone of suit-wg/manifest-spec")
def test_the_specifications_examples_verify_and_ours_has_the_same_bytes():
    spec, verified = Path(os.environ["SUIT_SPEC"]), {}
    key = re.search(
        rb"(?s)-----BEGIN PUBLIC KEY.*?END PUBLIC KEY-----", (spec / "draft-ietf-suit-manifest.md").read_bytes()
    )
    for number in range(6):
        text = (spec / f"examples/example{number}.txt").read_text()
        for lead, digits in re.findall(r"(?s)Total size of (.*?)~~~\n([\da-f\n]+)~~~", text):
            if "without COSE" in lead:
                with pytest.raises(RefusedError, match="no valid signature"):
                    unseal(bytes.fromhex(digits), key[0])
            else:
                verified[number, len(bytes.fromhex(digits))] = unseal(bytes.fromhex(digits), key[0])
    assert [manifest.sequence_number_of(found) for found in verified.values()] == [0, 1, 2, 2, 3, 4, 5]
    device = manifest.DeviceClass.named("arm.com", "suit")
    image = manifest.ImageDigest(
        bytes.fromhex("00112233445566778899aabbccddeeff0123456789abcdeffedcba9876543210"), 34768
    )
    assert device.vendor_id == uuid.UUID("fa6b4a53-d5ad-5fdf-be9d-e663e4d41ffe")
    assert cbor2.dumps(verified[1, 272]) == manifest.write(1, device, image, "http://example.com/file.bin")
    manifest.check_conditions(verified[2, 923], device, image)
