"""Makes an example of any event from its type, with every field filled, and finds all the event types."""

import importlib
from datetime import UTC, date, datetime
from pathlib import Path

import msgspec
from msgspec import inspect

from slipmat_shared.contracts.messages import Event, Record, Source, import_contracts

FIXTURES = Path(__file__).with_name("fixtures")
PROJECT = Path(__file__).parents[2]


def event_types():
    """By topic: the public ones, and the private ones that services define for themselves."""
    import_contracts()
    for path in PROJECT.glob("services/*/slipmat_*/**/*.py"):
        if 'tag="' in path.read_text():
            package_and_module = path.relative_to(PROJECT).with_suffix("").parts[2:]
            importlib.import_module(".".join(package_and_module))
    return {kind.topic(): kind for kind in Event.kinds() if kind.__module__.startswith("slipmat")}


def example_record(kind):
    owners = [source for source in Source if kind.topic().startswith(f"{source}.")]
    return Record(
        source=owners[0] if owners else Source.LIBRARY,
        originator_id="example/id",
        originator_version=1,
        workspace="default",
        user="dj",
        at=1_800_000_000.0,
        correlation_id="cause",
        event=example(inspect.type_info(kind), "event"),
    )


def example(info, name, within=()):
    match info:
        case inspect.Metadata():
            return example(info.type, name, within)
        case inspect.StructType() | inspect.NamedTupleType():
            fields = [field for field in info.fields if field.required or info.cls not in within]
            return info.cls(**{field.name: example(field.type, field.name, (*within, info.cls)) for field in fields})
        case inspect.UnionType():
            return example(next(t for t in info.types if not isinstance(t, inspect.NoneType)), name, within)
        case inspect.CollectionType():
            return [example(info.item_type, name, within)] * (info.min_length or 1)
        case inspect.TupleType():
            return [example(item, name, within) for item in info.item_types]
        case inspect.DictType():
            return {example(info.key_type, name, within): example(info.value_type, name, within)}
        case inspect.EnumType():
            return list(info.cls)[-1]
        case inspect.LiteralType():
            return info.values[-1]
        case inspect.IntType():
            return _within_limits(info, 1)
        case inspect.FloatType():
            return float(_within_limits(info, 3.5 if name.startswith("end") else 1.5))
        case inspect.StrType():
            return "#ff8800" if info.pattern and "#" in info.pattern else name[: info.max_length]
        case inspect.BytesType():
            return name.encode()
        case inspect.BoolType():
            return True
        case inspect.DateTimeType():
            return datetime(2027, 1, 1, tzinfo=UTC)
        case inspect.DateType():
            return date(2027, 1, 1)
        case inspect.AnyType():
            return name
        case inspect.RawType():
            return msgspec.Raw(b"{}")
        case inspect.NoneType():
            return None
    raise NotImplementedError(f"Teach {__file__} to make a {info}")


def _within_limits(info, wanted):
    lowest = info.ge if info.gt is None else info.gt + 1
    highest = info.le if info.lt is None else info.lt - 1
    if lowest is not None:
        wanted = max(wanted, lowest)
    return wanted if highest is None else min(wanted, highest)
