"""Names for what each stage computes, so that stored results can be reused or seen to be out of date.

The server imports this module, so it stays free of the numeric libraries. Their versions are left out of an
identity on purpose: they differ between platforms that give the same results.
"""

import hashlib
from functools import cache
from importlib.metadata import version
from pathlib import Path

import msgspec
import msgspec.inspect

from slipmat_shared.contracts.reports import MusicalReport, NativeReport

# Raise a number whenever a change to that code alters its results.
_NATIVE_ALGORITHMS = {"decoding": 1, "meters": 2, "features": 2, "print": 1}
_MUSICAL_ALGORITHMS = {"rhythm": 4, "key": 1, "vocals": 1, "energy": 2, "structure": 3, "embedding": 1}


def native_pipeline() -> str:
    return _digest(msgspec.json.encode(native_versions(), order="sorted"))


def musical_pipeline() -> str:
    return _digest(msgspec.json.encode(musical_versions(), order="sorted"))


def native_versions() -> dict[str, str]:
    return {"contract": _contract(NativeReport)} | {name: str(number) for name, number in _NATIVE_ALGORITHMS.items()}


def musical_versions() -> dict[str, str]:
    """Includes the native pipeline, whose features the networks hear."""
    algorithms = {name: str(number) for name, number in _MUSICAL_ALGORITHMS.items()}
    return {"contract": _contract(MusicalReport), "native": native_pipeline()} | algorithms | _weights()


@cache
def runtime_versions() -> dict[str, str]:
    """For a report to name. They are no part of its pipeline's identity."""
    return {name: version(name) for name in ("slipmat", "onnxruntime", "numpy", "numba", "av")}


@cache
def _weights() -> dict[str, str]:
    files = (Path(__file__).parent / "neural").rglob("*")
    return {path.name: _digest(path.read_bytes()) for path in sorted(files) if path.suffix in (".onnx", ".npz")}


@cache
def _contract(report: type[msgspec.Struct]) -> str:
    return _digest(" ".join(_field_names(msgspec.inspect.type_info(report))).encode())


def _field_names(node: object) -> list[str]:
    """At every depth. A JSON schema would also change with each docstring, and with msgspec's version."""
    if isinstance(node, msgspec.inspect.Field):
        return [node.encode_name, *_field_names(node.type)]
    if isinstance(node, msgspec.inspect.Type):
        node = msgspec.structs.astuple(node)
    return [name for child in node for name in _field_names(child)] if isinstance(node, tuple) else []


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:12]
