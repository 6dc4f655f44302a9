"""A short name for a value, by which a change to it is noticed later."""

import hashlib

import msgspec


def digest_of(value: object, size_bytes: int = 12) -> str:
    """Of anything that can be JSON. Digests are stored, as on sticks, so the way they are made must stay."""
    return hashlib.blake2b(msgspec.json.encode(value), digest_size=size_bytes).hexdigest()
