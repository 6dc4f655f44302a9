import re
import subprocess
from urllib.parse import urlsplit

import pytest

from slipmat.cluster import ClusterSettings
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


def music_mounts(services):
    return {name: v for name, s in services.items() for v in s.get("volumes", ()) if v["target"] == "/music"}


def test_music_is_read_only_by_default(services):
    assert {name: mount.get("read_only") for name, mount in music_mounts(services).items()} == dict.fromkeys(
        ("gateway", "library", "exchange", "native", "neural"), True
    )


def test_settings_that_were_given_once_hold_for_every_later_command(tool, tmp_path):
    folder = "/srv/DJ's 12\" $ingles #1"
    urls = {"SLIPMAT_PUBLIC_URL": "https://music.example.org", "KEYCLOAK_URL": "https://id.example.org"}
    services = compose_services(tool, tmp_path, SLIPMAT_MUSIC=folder, SLIPMAT_MUSIC_ACCESS="rw", **urls)
    mounts = music_mounts(services)
    assert {mount["source"].replace("$$", "$") for mount in mounts.values()} == {folder}  # `config` doubles it
    assert [name for name, mount in mounts.items() if not mount.get("read_only")] == ["library"]
    gateway, keycloak = services["gateway"]["environment"], services["keycloak"]["environment"]
    assert gateway["SLIPMAT_PUBLIC_URL"] == keycloak["SLIPMAT_PUBLIC_URL"] == "https://music.example.org"
    assert gateway["SLIPMAT_OIDC_ISSUER"] == "https://id.example.org/realms/slipmat"
    assert keycloak["KC_HOSTNAME"] == "https://id.example.org"


def test_the_manual_gives_no_setting_to_just_one_compose_command():
    for page in (ROOT / "README.md", *ROOT.glob("docs/*.md")):
        assert not re.findall(r"[A-Z_]+=\S+ docker compose.*", page.read_text()), page.name


def test_two_of_every_process_fit_in_the_connections_that_postgres_allows(services):
    processes = sum("SLIPMAT_POSTGRES_URL" in service["environment"] for service in services.values())
    keycloak = int(services["keycloak"]["environment"]["KC_DB_POOL_MAX_SIZE"])
    allowed = int(services["postgres"]["command"][-1].removeprefix("max_connections="))
    assert 2 * processes * ClusterSettings().postgres_connections + keycloak < allowed


def test_mongodb_has_the_setting_that_it_needs_on_linux_6_19(services):
    assert services["mongodb"]["environment"]["GLIBC_TUNABLES"] == "glibc.pthread.rseq=1"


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
