"""Decodes stored data, and refuses any field that this release does not know.

msgspec would drop such a field silently, and the next save would erase it. Its `forbid_unknown_fields` cannot be set on
the types themselves, since the REST API shares them and is lenient. So each type gets an outline: a copy that has the
same fields, forbids all others, and does not look at values.
"""

from collections.abc import Callable
from functools import cache, reduce
from operator import or_
from typing import Any, TypeVar

import msgspec
from msgspec import Raw, inspect

from slipmat_shared.errors import NewerData

T = TypeVar("T")


def decode_strictly(data: bytes | Raw, kind: type[T], what: str) -> T:
    """Raises `NewerData`, naming `what`, for data that does not fit the type in every part."""
    check, decode = _decoders(kind)  # type: ignore[arg-type]
    try:
        check(data)
        return decode(data)  # type: ignore[no-any-return]
    except msgspec.ValidationError as error:
        raise NewerData(f"{what} ({error})") from error


@cache
def _decoders(kind: Any) -> tuple[Callable[[bytes | Raw], object], Callable[[bytes | Raw], Any]]:
    return msgspec.json.Decoder(_outline(inspect.type_info(kind))).decode, msgspec.json.Decoder(kind).decode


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
