import re
import subprocess
from urllib.parse import urlsplit

import pytest

from tests.deploy.rendering import chart_containers, compose_containers, compose_services, example_secret
from tests.support.servers_local import ROOT


@pytest.fixture(scope="module")
def services(tool, tmp_path_factory):
    return compose_services(tool, tmp_path_factory.mktemp("compose"))


def test_only_the_gateway_and_keycloak_are_published_and_on_loopback(services):
    published = {(name, port["host_ip"]) for name, service in services.items() for port in service.get("ports", ())}
    assert published == {("gateway", "127.0.0.1"), ("keycloak", "127.0.0.1")}


def test_images_are_pinned_and_whatever_keeps_running_has_a_health_check(services):
    assert all(re.search(r":v?\d+(\.\d+)+$", s["image"]) for s in services.values() if "build" not in s)
    assert [name for name, service in services.items() if "healthcheck" not in service] == ["schemas"]


def test_every_secret_is_made_anew_for_each_installation(services, tool, tmp_path):
    others, secrets = compose_services(tool, tmp_path), 0
    for name, service in services.items():
        for variable, value in service["environment"].items():
            if re.search(r"PASS|SECRET|API_KEY", variable) or urlsplit(value).password:
                assert value != others[name]["environment"][variable], (name, variable)
                secrets += 1
    assert secrets > 20


def test_secrets_are_private_and_never_replaced(tmp_path):
    make = [ROOT / "deploy/make-env", tmp_path / "env"]
    subprocess.run(make, check=True, capture_output=True)
    first = (tmp_path / "env").read_text()
    assert subprocess.run(make, capture_output=True).returncode != 0
    assert ((tmp_path / "env").read_text(), (tmp_path / "env").stat().st_mode & 0o777) == (first, 0o600)


def test_compose_and_the_chart_give_each_process_the_same_image_command_and_servers(services, full_objects):
    def summary(containers):
        return {
            name: (
                container.image,
                container.arguments,
                "/music" in container.mounts,
                {
                    variable: (urlsplit(value).username, urlsplit(value).hostname, urlsplit(value).port)
                    for variable, value in container.environment.items()
                    if re.search(r"(BROKER|POSTGRES|MONGODB|QDRANT)_URL|KEY|SECRET", variable)
                },
            )
            for name, container in containers.items()
        }

    assert summary(compose_containers(services)) == summary(chart_containers(full_objects, example_secret))
