"""JSON files that carry checksums of their own contents, so that an edit shows, and can be named.

Whoever edits such a file can compute its checksums anew. Only a digest kept elsewhere rules that out.
"""

import hashlib
import json
from typing import Any

CHECKSUMS = "checksums"
_WHOLE = "*"


def encode_checked(document: dict[str, Any]) -> bytes:
    """Strict JSON that ends with a checksum of each key's value, and one of them all."""
    plain = {key: value for key, value in document.items() if key != CHECKSUMS}
    return _encode(plain | {CHECKSUMS: _checksums(plain)})


def decode(content: bytes) -> dict[str, Any]:
    """A JSON object, unchecked. Raises `ValueError` for anything else."""
    try:
        document = json.loads(content)
        _encode(document)
    except (ValueError, RecursionError):
        document = None
    if not isinstance(document, dict):
        raise ValueError("is damaged or cut short")
    return document


def decode_checked(content: bytes) -> dict[str, Any]:
    """What `encode_checked` wrote. Raises `ValueError`, naming the keys, if any byte has changed."""
    document = decode(content)
    if encode_checked(document) == content:
        return document
    plain = dict(document)
    written, found = plain.pop(CHECKSUMS, None), _checksums(plain)
    if not isinstance(written, dict):
        raise ValueError("was edited: its checksums were removed")
    edits = [
        f"{key} was {'added' if key not in written else 'removed' if key not in found else 'changed'}"
        for key in written | found
        if key != _WHOLE and written.get(key) != found.get(key)
    ]
    raise ValueError(f"was edited: {', '.join(edits) or 'its bytes are not as written'}")


def _checksums(document: dict[str, Any]) -> dict[str, str]:
    parts = document | {_WHOLE: document}
    return {key: hashlib.sha256(_encode(value)).hexdigest()[:16] for key, value in parts.items()}


def _encode(value: Any) -> bytes:
    return json.dumps(value, indent=2, allow_nan=False, default=lambda scalar: scalar.item()).encode() + b"\n"
