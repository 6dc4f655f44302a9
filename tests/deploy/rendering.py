"""What the Dockerfile, the Compose file and the chart say, as data."""

import json
import os
import re
import subprocess
import tomllib
from functools import cache
from importlib.metadata import distribution
from typing import NamedTuple

import yaml
from packaging.requirements import Requirement

from tests.support.servers_local import ROOT

CHART = ROOT / "charts/slipmat"
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())


class Container(NamedTuple):
    image: str
    arguments: list[str]
    environment: dict[str, str]
    mounts: list[str]


def output(*command, **options):
    done = subprocess.run([str(part) for part in command], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def image_environment():
    last_stage = (ROOT / "Dockerfile").read_text().rpartition("\nFROM ")[2]
    return dict(re.findall(r"(SLIPMAT_\w+)=(\S+)", last_stage))


def group_requirements(group):
    for item in PROJECT["dependency-groups"][group]:
        yield from [Requirement(item)] if isinstance(item, str) else group_requirements(item["include-group"])


@cache
def image_distributions(group):
    """The installed packages that an image would hold: its group's, and theirs in turn."""
    found, seen, wanted = {}, set(), [n for n in group_requirements(group) if not n.marker or n.marker.evaluate()]
    while wanted:
        requirement = wanted.pop()
        installed = distribution(requirement.name)
        found[installed.name] = installed
        for extra in {"", *requirement.extras}:
            if (installed.name, extra) not in seen:
                seen.add((installed.name, extra))
                needs = map(Requirement, installed.requires or ())
                wanted += [need for need in needs if not need.marker or need.marker.evaluate({"extra": extra})]
    return list(found.values())


def compose_services(tool, folder, **settings):
    """Only `make-env` is given the settings, so Compose knows no more of them than a later command would."""
    output(ROOT / "deploy/make-env", folder / "env", env={"PATH": os.environ["PATH"], **settings})
    command = [tool("docker-compose"), "-f", ROOT / "compose.yaml", "--env-file", folder / "env"]
    return json.loads(output(*command, "config", "--format", "json", env={}))["services"]


def compose_containers(services):
    return {
        name: Container(
            service["build"]["args"]["SERVICE"],
            service["command"],
            service["environment"],
            [volume["target"] for volume in service.get("volumes", ())],
        )
        for name, service in services.items()
        if "build" in service
    }


def chart_objects(tool, values=None):
    text = output(tool("helm"), "template", "slipmat", CHART, "--values", "-", input=json.dumps(values or {}))
    return [document for document in yaml.safe_load_all(text) if document]


def chart_containers(objects, secret):
    """`secret(key)` stands in for the operator's Secret."""
    containers = {}
    for workload in objects:
        if workload["kind"] in ("Deployment", "Job"):
            (container,) = workload["spec"]["template"]["spec"]["containers"]
            containers[container["name"]] = Container(
                re.fullmatch(r".*-(\w+):.*", container["image"])[1],
                container["args"],
                {
                    item["name"]: item["value"] if "value" in item else secret(item["valueFrom"]["secretKeyRef"]["key"])
                    for item in container["env"]
                },
                [mount["mountPath"] for mount in container.get("volumeMounts", ())],
            )
    return containers


def example_secret(key):
    if service := re.fullmatch(r"(\w+)-postgres-url", key):
        role = "slipmat" if service[1] == "admin" else f"slipmat_{service[1]}"
        return f"postgresql://{role}:secret-of-{role}@postgres:5432/slipmat"
    return {
        "broker-url": "amqp://slipmat:secret@rabbitmq:5672/",
        "mongodb-url": "mongodb://slipmat:secret@mongodb:27017/slipmat",
        "qdrant-url": "http://qdrant:6333",
        "qdrant-api-key": "secret",
        "oidc-client-secret": "secret",
    }[key]
