"""Decodes stored data, and refuses any field that this release does not know.

msgspec would drop such a field silently, and the next save would erase it. Its `forbid_unknown_fields` cannot be set on
the types themselves, since the REST API shares them and is lenient. So each type gets an outline: a copy that has the
same fields, forbids all others, and does not look at values.
"""

from collections.abc import Callable
from functools import cache, reduce
from operator import or_
from typing import Any

import msgspec
from msgspec import Raw, inspect

from slipmat_shared.errors import NewerData


def strict_decoder(kind: Any, what: str) -> Callable[[bytes | Raw], Any]:
    """It raises `NewerData`, naming `what`, for data that does not fit the type in every part."""
    decode, encode = msgspec.json.Decoder(kind).decode, msgspec.json.Encoder().encode

    def decode_checked(data: bytes | Raw) -> Any:
        try:
            value = decode(data)
            # Most data encodes back to the very same bytes, which is the quickest proof that nothing was dropped.
            if encode(value) != bytes(data):
                _outline_decoder(kind)(data)
            return value
        except msgspec.ValidationError as error:
            raise NewerData(f"{what} ({error})") from error

    return decode_checked


@cache
def _outline_decoder(kind: Any) -> Callable[[bytes | Raw], object]:
    return msgspec.json.Decoder(_outline(inspect.type_info(kind))).decode


def _outline(info: inspect.Type, within: tuple[type, ...] = ()) -> Any:
    """`Raw`, which takes anything, for a type with no struct inside, or where a struct holds more of its own kind."""
    match info:
        case inspect.Metadata():
            return _outline(info.type, within)
        case inspect.StructType() if info.cls not in within:
            return msgspec.defstruct(
                info.cls.__name__,
                [(field.name, _outline(field.type, (*within, info.cls)), None) for field in info.fields],
                rename={field.name: field.encode_name for field in info.fields},
                tag=info.tag,
                tag_field=info.tag_field,
                array_like=info.array_like,
                forbid_unknown_fields=True,
                gc=False,
            )
        case inspect.CollectionType():
            item = _outline(info.item_type, within)
            return Raw if item is Raw else list[item]  # type: ignore[valid-type]
        case inspect.DictType():
            value = _outline(info.value_type, within)
            return Raw if value is Raw else dict[str, value]  # type: ignore[valid-type]
        case inspect.TupleType():
            items = tuple(_outline(item, within) for item in info.item_types)
            return Raw if set(items) <= {Raw} else tuple[items]  # type: ignore[valid-type]
        case inspect.UnionType():
            options = [_outline(option, within) for option in info.types if not isinstance(option, inspect.NoneType)]
            return Raw if Raw in options else reduce(or_, options) | None
    return Raw
