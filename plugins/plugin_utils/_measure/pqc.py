"""The post-quantum suite: the thesis's eighteen timings, TLS, the wider matrix of Commey et al., and SUIT."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import replace

from .._paths import FILES
from .._records.metrics import Metric
from . import liboqs, suit
from .job import COMPILER, Figures, Job, Output, Setup, read_labelled_lines


def _names(*parts: str) -> tuple[str, ...]:
    """Every combination of the words in each part."""
    return tuple("".join(words) for words in itertools.product(*(part.split(",") for part in parts)))


_ML_KEM, _ML_DSA = _names("ML-KEM-", "512,768,1024"), _names("ML-DSA-", "44,65,87")
_KEMS = {
    "liboqs": (
        *_ML_KEM,
        *_names("HQC-", "128,192,256"),
        *_names("BIKE-", "L1,L3,L5"),
        *_names("Classic-McEliece-", "348864,460896,6688128,6960119,8192128", ",f"),
        *_names("FrodoKEM-", "640,976,1344", "-AES,-SHAKE"),
        "sntrup761",
    ),
    "openssl": (*_names("RSA-OAEP-", "2048,3072,4096"), *_names("ECDH-P-", "256,384,521")),
}
_SIGNATURES = {
    "liboqs": (
        *_ML_DSA,
        *_names("Falcon-", ",padded-", "512,1024"),
        # The submission that became SLH-DSA, which this liboqs predates.
        *_names("SPHINCS+-", "SHA2-,SHAKE-", "128,192,256", "f,s", "-simple"),
        *_names("MAYO-", "1,2,3,5"),
        *_names("cross-", "rsdp-,rsdpg-", "128,192,256", "-balanced,-fast,-small"),
    ),
    "openssl": (
        *_names("SLH-DSA-", "SHA2-,SHAKE-", "128,192,256", "f,s"),
        *_names("RSA-", "2048,3072,4096"),
        *_names("ECDSA-P-", "256,384,521"),
        "Ed25519",
    ),
}
_KEM_OPERATIONS, _SIGNATURE_OPERATIONS = ("keygen", "encaps", "decaps"), ("keygen", "sign", "verify")
_HANDSHAKES = (("X25519", "P-256"), ("X25519MLKEM768", "P-256"), ("X25519MLKEM768", "ML-DSA-65"))
_THESIS_ITERATIONS = 10_000


def jobs(is_quick: bool) -> list[Job]:
    return [
        *(_timing("ml-kem", "speed_kem", name, _KEM_OPERATIONS, is_quick) for name in _ML_KEM),
        *(_timing("ml-dsa", "speed_sig", name, _SIGNATURE_OPERATIONS, is_quick) for name in _ML_DSA),
        *(_handshakes(group, certificate, is_quick) for group, certificate in _HANDSHAKES),
        *(_matrix(library, name, False, is_quick) for library, names in _KEMS.items() for name in names),
        *(_matrix(library, name, True, is_quick) for library, names in _SIGNATURES.items() for name in names),
        *suit.jobs(is_quick),
    ]


def with_liboqs(chosen: Sequence[Job]) -> list[Job]:
    """Puts one build before the jobs that use it."""
    wanted = {*_ML_KEM, *_ML_DSA, *(job.metrics[0].algorithm for job in chosen)}
    kems, signatures = ([name for name in names["liboqs"] if name in wanted] for names in (_KEMS, _SIGNATURES))
    has_suit = any(job.tool == "suit" for job in chosen)
    for_suit = suit.LIBOQS_SIGNATURES if has_suit else ()
    build = liboqs.build(kems, dict.fromkeys([*signatures, *for_suit]), with_lms=has_suit)
    return [
        replace(job, setups=(build, *job.setups), needs=(*job.needs, *COMPILER, "cmake"), mebibytes=300)
        if job.engine == "liboqs"
        else job
        for job in chosen
    ]


def _timing(category: str, tool: str, name: str, operations: Sequence[str], is_quick: bool) -> Job:
    metrics = tuple(Metric(category, f"{name} {operation}", "µs", "lower", name) for operation in operations)

    def read(output: Output) -> Figures:
        rows = {"keygen": "(?:keygen|keypair)"}
        row = r"^{}\s*\|[^|]*\|[^|]*\|\s*([\d.]+)"
        return Figures({m: [output.number(row.format(rows.get(m.operation, m.operation)))] for m in metrics})

    pace = ("1", "1", "0") if is_quick else ("5", "3", str(_THESIS_ITERATIONS))
    return Job(
        name,
        metrics,
        "liboqs",
        "liboqs",
        ("liboqs_speed", tool, name, *pace),
        read,
        ("stress_ng",),
        runs_under_load=True,
    )


def _handshakes(group: str, certificate: str, is_quick: bool) -> Job:
    name = f"{group} with ECDSA P-256" if certificate == "P-256" else f"{group} with {certificate}"
    metric = Metric("tls", name, "handshakes/s", "higher")

    def read(output: Output) -> Figures:
        # Its own rate counts the client's CPU time alone.
        return Figures({metric: [output.number(r"^(\d+) connections in \d+ real") / output.seconds]})

    call = ("tls_handshakes", group, certificate, "1" if is_quick else "10")
    return Job(f"TLS {name}", (metric,), "openssl", "openssl", call, read, ("openssl",))


def _matrix(library: str, name: str, signs: bool, is_quick: bool) -> Job:
    kinds = [
        ("signature" if signs else "kem", "µs", _SIGNATURE_OPERATIONS if signs else _KEM_OPERATIONS),
        ("message", "µs", _names("sign ,verify ", "1 kB,10 kB,100 kB,1 MB") if signs else ()),
        ("size", "bytes", ("public key", "secret key", "signature" if signs else "ciphertext")),
        ("memory", "KiB", ("peak memory",)),
    ]
    metrics = tuple(
        Metric(category, f"{name} {part}", unit, "lower", name) for category, unit, parts in kinds for part in parts
    )
    sources = [FILES / "measure" / file for file in ("matrix.h", "matrix.c", f"matrix-{library}.c")]
    return Job(
        f"{name}, idle",
        metrics,
        library,
        f"matrix-{library}",
        ("matrix", library, name, "0.05" if is_quick else "1"),
        read_labelled_lines(metrics),
        (*COMPILER, "openssl_headers") if library == "openssl" else (),
        (Setup(f"building the matrix for {library}", ("matrix_build", library), lambda: sources),),
        on_request=True,
    )
