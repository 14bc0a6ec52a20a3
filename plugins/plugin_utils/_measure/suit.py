"""What a signed update costs a device, after Banegas et al. The controller signs, and the device verifies."""

from __future__ import annotations

import functools
import struct
from pathlib import Path

from .._paths import FILES
from .._records.metrics import Metric
from .downloads import downloads
from .job import Figures, Job, Output, Setup

PREFIX = "SUIT "
#: No maintained Python library signs with Falcon, so the device does. Its COSE identifier is provisional.
_FALCON, _FALCON_ID = "Falcon-padded-512", -54
_ALGORITHMS = ("Ed25519", "ES256", "ML-DSA-44", _FALCON, "HSS-LMS")
LIBOQS_SIGNATURES = ("ML-DSA-44", _FALCON)
_KILOBYTES = (5, 50, 250)


def jobs(is_quick: bool) -> list[Job]:
    seconds = "0.05" if is_quick else "1"
    return [
        *(_verifying(name, seconds) for name in _ALGORITHMS),
        *(_hashing(it, seconds) for it in ("SHA-256", "SHA3-256")),
    ]


def _job(metrics: tuple[Metric, ...], call: tuple[str, ...], read: functools.partial[Figures]) -> Job:
    build = Setup("building the verifier", ("suit_build",), _sources)
    title = str(metrics[0].algorithm)
    return Job(title, metrics, "liboqs", "suit", ("suit", *call), read, ("openssl_headers",), (build,), on_request=True)


def _hashing(name: str, seconds: str) -> Job:
    metric = Metric("suit", f"{PREFIX}{name} hashing", "MB/s", "higher", PREFIX + name)
    return _job((metric,), ("hash", name, seconds), functools.partial(_read, name, (metric,)))


def _verifying(name: str, seconds: str) -> Job:
    parts = [("size", part, "bytes") for part in ("public key", "signature", "manifest")]
    parts += [("suit", "verification", "µs"), ("suit", "verification memory", "bytes")]
    parts += [("size", f"overhead on {size} kB", "%") for size in _KILOBYTES]
    shown = PREFIX + ("Falcon-512 (provisional)" if name == _FALCON else name)
    metrics = tuple(Metric(category, f"{shown} {part}", unit, "lower", shown) for category, part, unit in parts)
    sample = [] if name == _FALCON else [f"suit-{name}.sample"]
    return _job(metrics, ("verify", name, seconds, *sample), functools.partial(_read, name, metrics))


def _read(name: str, metrics: tuple[Metric, ...], output: Output) -> Figures:
    def value(operation: str) -> float:
        if operation == "manifest":
            return _envelope_bytes(name, int(value("signature")), 50_000)
        if operation.startswith("overhead"):
            size = 1000 * int(operation.split()[2])
            return 100 * _envelope_bytes(name, int(value("signature")), size) / size
        return output.number(rf"^{operation}: ([\d.]+)$")

    return Figures({metric: [value(metric.operation)] for metric in metrics})


def _envelope_bytes(name: str, signature_bytes: int, update_bytes: int) -> int:
    from ...module_utils._suit import envelope, manifest, signatures

    device, image = (
        manifest.DeviceClass.named("vendor.example", "device"),
        manifest.ImageDigest(bytes(32), update_bytes),
    )
    cose_id = _FALCON_ID if name == _FALCON else signatures.COSE_IDS[name][0]
    return len(envelope.seal(manifest.write(1, device, image), cose_id, lambda _: bytes(signature_bytes)))


def _sources() -> list[Path]:
    with downloads() as folder:
        samples = {name: folder / f"suit-{name}.sample" for name in _ALGORITHMS if name != _FALCON}
        for name, file in samples.items():
            if not file.exists():
                (draft := file.with_suffix(".new")).write_bytes(_sample(name))
                draft.replace(file)
    return [FILES / "measure/suit.c", *samples.values()]


def _sample(name: str) -> bytes:
    """Returns a public key, a message like those of suit_manifest, and its signature by a throwaway key."""
    from cryptography.hazmat.primitives import serialization as forms

    from ...module_utils._suit import envelope, signatures

    key = signatures.PrivateKey(signatures.generate(name))
    parts = [key.public]
    if name != signatures.LMS:
        point = forms.Encoding.X962, forms.PublicFormat.UncompressedPoint
        form = point if name == "ES256" else (forms.Encoding.Raw, forms.PublicFormat.Raw)
        parts = [forms.load_pem_public_key(key.public).public_bytes(*form)]

    def sign(message: bytes) -> bytes:
        parts.extend((message, key.sign(message)))
        return parts[-1]

    envelope.seal(b"", signatures.COSE_IDS[name][0], sign)
    return struct.pack("<3I", *map(len, parts)) + b"".join(parts)
