"""Schemathesis sends every route what its schema allows, and what it forbids. Nothing may answer 500.

SLIPMAT_TEST_EXAMPLES sets how many requests of each sort a route gets.
"""

import os
from contextlib import suppress

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from hypothesis.errors import Unsatisfiable
from schemathesis import GenerationMode
from schemathesis.core.control import SkipTest

from slipmat_shared.settings import Settings
from tests.identity.belongings import furnish
from tests.identity.walk import FIELD_IDS, PATH_IDS
from tests.support.server import start_server

EXAMPLES = int(os.environ.get("SLIPMAT_TEST_EXAMPLES", 8))
ENDLESS = "/api/events"
DESTRUCTIVE = ("DELETE", "deletions")


@pytest.fixture(scope="module")
def furnished(tmp_path_factory):
    """The allowed root keeps a made-up path from scanning, writing or deleting anywhere else."""
    top = tmp_path_factory.mktemp("fuzzing")
    with start_server(Settings(data_dir=top / "data", port=0, workers=1, allowed_roots=(top,)), analyse=True) as server:
        server.id = server.get("/api/me")["user"]
        yield server, furnish(server, top)


def with_real_ids(case, ids, server):
    """Made-up ids would end nearly every request at its first look-up."""
    if "id" in (case.path_parameters or {}):
        segment = case.path.partition("/{id}")[0].rpartition("/")[2]
        case.path_parameters["id"] = ids.get(PATH_IDS[segment], "none")
    if isinstance(case.body, dict):
        for name in case.body.keys() & FIELD_IDS.keys() - {"search"}:
            real = ids[FIELD_IDS[name]]
            if isinstance(case.body[name], dict):
                case.body[name] = dict(zip([real], case.body[name].values(), strict=False))
                continue
            case.body[name] = case.body[name] and ([real] if name.endswith("ids") else real)
        if "expected_revision" in case.body and case.path_parameters:
            current = server.http.get("/".join(case.formatted_path.split("/")[:4])).json()
            case.body["expected_revision"] = current.get("revision", 1)
    return case


@pytest.mark.timeout(40 * EXAMPLES)
def test_nothing_answers_500(furnished):
    server, ids = furnished
    schema = schemathesis.openapi.from_dict(server.get("/api/openapi.json"))
    operations = [result.ok() for result in schema.get_all_operations() if result.ok().path != ENDLESS]
    address, statuses, faults = server.app.address, set(), {}

    def send(case, real):
        case = with_real_ids(case, ids, server) if real else case
        response = case.call(base_url=address.url, headers={"Authorization": f"Bearer {address.token}"})
        statuses.add(response.status_code)
        if response.status_code >= 500:
            faults[case.operation.label] = (case.formatted_path, case.query, case.body)

    for operation in sorted(operations, key=lambda each: any(word in each.label for word in DESTRUCTIVE)):
        for mode in GenerationMode:

            @settings(
                max_examples=EXAMPLES,
                derandomize=True,
                database=None,
                deadline=None,
                phases=[Phase.generate],
                suppress_health_check=list(HealthCheck),
            )
            @given(operation.as_strategy(generation_mode=mode), st.integers(0, 4))
            def fuzz(case, real):
                send(case, real)

            with suppress(Unsatisfiable, SkipTest):  # a route with no input cannot be sent a wrong one
                fuzz()

    assert faults == {}
    assert statuses >= {200, 202, 404, 422}
