"""The AsyncAPI document of the public events, generated from their contracts."""

import importlib
import inspect
import pkgutil
from importlib.metadata import version
from typing import Any

import msgspec
from faststream.rabbit import RabbitBroker
from faststream.specification import AsyncAPI

from slipmat_shared import contracts
from slipmat_shared.contracts.messages import Event, Record, Source
from slipmat_shared.messaging.rabbit_events import exchange, routing_key


def public_events() -> dict[str, type[Event]]:
    """By routing key. A topic that is not named after one service can come from any."""
    for module in pkgutil.iter_modules(contracts.__path__):
        importlib.import_module(f"{contracts.__name__}.{module.name}")
    kinds = [kind for kind in Event.kinds() if kind.public and kind.__module__.startswith(contracts.__name__)]
    keys: dict[str, type[Event]] = {}
    for kind in kinds:
        owners = [source for source in Source if kind.topic().startswith(f"{source}.")]
        keys |= {routing_key(source, kind.topic()): kind for source in owners or Source}
    return dict(sorted(keys.items()))


def describe_events(prefix: str) -> dict[str, Any]:
    events = public_events()
    broker = RabbitBroker("amqp://rabbitmq:5672/", logger=None)
    for key, kind in events.items():
        description = kind.__doc__ and inspect.cleandoc(kind.__doc__)
        broker.publisher(
            exchange=exchange(prefix),
            routing_key=key,
            title=key,
            description=description,
            persist=True,
            mandatory=False,
        )
    about = "A message is a stretch of one service's log. It may repeat, arrive late or be lost: go by `position`."
    specification = AsyncAPI(broker, title="Slipmat events", version=version("slipmat"), description=about)
    document: dict[str, Any] = specification.to_specification().to_jsonable()

    # FastStream describes only pydantic's models, so the payloads come from msgspec.
    records, schemas = msgspec.json.schema_components(
        [Record[kind] for kind in events.values()],  # type: ignore[valid-type]
        ref_template="#/components/schemas/{name}",
    )
    document["components"]["schemas"] = schemas
    for (key, kind), record in zip(events.items(), records, strict=True):
        (message,) = document["channels"][key]["messages"].values()
        document["components"]["messages"][message["$ref"].rpartition("/")[2]]["payload"] = _batch(kind, record)
    return document


def _batch(kind: type[Event], record: dict[str, Any]) -> dict[str, Any]:
    position = {"type": "integer"}
    entry = _object(position=position, topic={"const": kind.topic()}, record=record)
    sources = {"enum": [source.value for source in Source]}
    return _object(source=sources, after=position, through=position, entries={"type": "array", "items": entry})


def _object(**properties: object) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": list(properties)}
