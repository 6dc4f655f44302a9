import json

import jsonschema
import msgspec
import pytest
from click.testing import CliRunner

from slipmat.main import main
from slipmat_shared.messaging.rabbit_events import by_topic, routing_key
from tests.support.audio import write_tone


def test_the_document_describes_the_messages_that_are_really_published(server, music):
    document = json.loads(CliRunner().invoke(main, ["asyncapi"]).stdout)
    write_tone(music / "a.flac", seconds=1)
    server.scan(music)

    described = set()
    for service in (server.app.library, server.app.catalog, server.app.ledger):
        for topic, piece in by_topic(service.read_log(0)):
            channel = document["channels"][routing_key(service.source, topic)]
            assert channel["bindings"]["amqp"]["exchange"]["name"] == "slipmat.events"
            schema = {"$ref": channel["messages"]["Message"]["$ref"] + "/payload", "components": document["components"]}
            message = json.loads(msgspec.json.encode(piece))
            jsonschema.Draft202012Validator(schema).validate(message)
            described.add(channel["address"])
    assert {"catalog.track_added.v1", "analysis.job_queued.v1", "library.operation.ended.v1"} <= described

    message["entries"][0]["record"]["event"] = {}
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.Draft202012Validator(schema).validate(message)
