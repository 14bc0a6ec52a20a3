"""The envelope of draft-ietf-suit-manifest-37: a manifest, its digest, and COSE signatures of that digest."""

from __future__ import annotations

import hashlib
import io
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import cbor2

from .._errors import EdgelabError
from .signatures import COSE_IDS, algorithm_of, is_signed

_ENVELOPE_TAG, _SIGN1_TAG = 107, 18
_AUTHENTICATION, _MANIFEST = 2, 3
_ALGORITHM, _CRITICAL = 1, 2
_SHA256 = -16
#: Payload fetch, install and text. The manifest may hold just the digest of each.
_SEVERABLE = (16, 20, 23)


class RefusedError(EdgelabError):
    """The update must not be installed."""


@contextmanager
def refusing_malformed_input() -> Iterator[None]:
    try:
        yield
    except (cbor2.CBORError, ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError):
        raise RefusedError("the file is not a well-formed SUIT envelope") from None


def _decoded(data: bytes) -> Any:
    """One CBOR item, with nothing after it. Whatever followed would be covered by no signature."""
    stream = io.BytesIO(data)
    item = cbor2.load(stream)
    if stream.read(1):
        raise ValueError
    return item


def digest_of(sha256: bytes) -> bytes:
    return cbor2.dumps([_SHA256, sha256])


def _digest_of_member(member: bytes) -> list[object]:
    """The digest of one member of the envelope. It covers the byte string's header too."""
    return [_SHA256, hashlib.sha256(cbor2.dumps(member)).digest()]


def _to_be_signed(protected: bytes, digest: bytes) -> bytes:
    return cbor2.dumps(["Signature1", protected, b"", digest])


def seal(manifest: bytes, cose_id: int, sign: Callable[[bytes], bytes]) -> bytes:
    protected, digest = cbor2.dumps({_ALGORITHM: cose_id}), cbor2.dumps(_digest_of_member(manifest))
    block = cbor2.dumps(cbor2.CBORTag(_SIGN1_TAG, [protected, {}, None, sign(_to_be_signed(protected, digest))]))
    members = {_AUTHENTICATION: cbor2.dumps([digest, block]), _MANIFEST: manifest}
    return cbor2.dumps(cbor2.CBORTag(_ENVELOPE_TAG, members))


def unseal(envelope: bytes, public_key: bytes) -> dict[int, Any]:
    """Verifies the envelope's signature. Returns the manifest, with the severed members that the envelope carries."""
    cose_ids = COSE_IDS[algorithm_of(public_key)]
    with refusing_malformed_input():
        tagged = _decoded(envelope)
        if tagged.tag != _ENVELOPE_TAG:
            raise ValueError
        members: Mapping[int, bytes] = tagged.value
        digest, *blocks = _decoded(members[_AUTHENTICATION])
        if not any(_is_valid_signature(_decoded(block), digest, public_key, cose_ids) for block in blocks):
            raise RefusedError("the envelope has no valid signature by this key")
        if cbor2.loads(digest) != _digest_of_member(members[_MANIFEST]):
            raise RefusedError("the manifest does not have the SHA-256 that was signed")
        manifest = dict(cbor2.loads(members[_MANIFEST]))
        for key in (key for key in _SEVERABLE if key in members):
            if list(manifest.get(key, ())) != _digest_of_member(members[key]):
                raise RefusedError(f"the envelope's member {key} is not the one that was signed")
            manifest[key] = members[key]
    return manifest


def _is_valid_signature(block: cbor2.CBORTag, digest: bytes, public_key: bytes, cose_ids: tuple[int, ...]) -> bool:
    if block.tag != _SIGN1_TAG:
        return False
    protected, unprotected, payload, signature = block.value
    header = cbor2.loads(protected)
    if not isinstance(unprotected, Mapping):
        raise TypeError
    is_understood = header.get(_ALGORITHM) in cose_ids and _CRITICAL not in header and payload is None
    return is_understood and is_signed(public_key, _to_be_signed(protected, digest), signature)
