import secrets
import ssl
import subprocess
from contextlib import ExitStack, closing
from http.client import HTTPSConnection

import pytest
import yaml

from tests.deploy.rendering import CHART, chart_containers, chart_objects, output
from tests.support.servers_local import Process, free_port
from tests.support.waiting import eventually

PROCESSES = {"gateway", "library", "catalog", "exchange", "analysis", "indexer", "native", "neural", "index"}


def of_kind(objects, kind):
    return {item["metadata"]["name"].removeprefix("slipmat-"): item for item in objects if item["kind"] == kind}


def test_the_chart_lints(tool):
    assert "0 chart(s) failed" in output(tool("helm"), "lint", "--strict", CHART)


def test_the_values_schema_refuses_a_misspelt_name(tool):
    with pytest.raises(AssertionError, match="replica"):
        chart_objects(tool, {"workers": {"native": {"replica": 3}}})


def test_every_process_has_a_budget_a_policy_probes_and_resources(default_objects):
    deployments = of_kind(default_objects, "Deployment")
    assert deployments.keys() == of_kind(default_objects, "PodDisruptionBudget").keys() == PROCESSES
    assert of_kind(default_objects, "NetworkPolicy").keys() == {*PROCESSES, "schemas"}
    for deployment in deployments.values():
        (container,) = deployment["spec"]["template"]["spec"]["containers"]
        assert {"startupProbe", "livenessProbe", "readinessProbe"} <= container.keys()
        assert container["resources"]["requests"].keys() == {"cpu", "memory"}


def test_each_pod_gets_only_the_credentials_and_servers_that_it_needs(default_objects):
    containers = chart_containers(default_objects, lambda key: f"secret:{key}")
    keys = {
        name: {value[7:] for value in container.environment.values() if value.startswith("secret:")} - {"broker-url"}
        for name, container in containers.items()
    }
    assert "admin-postgres-url" in keys.pop("schemas")
    assert keys == {
        "gateway": {"gateway-postgres-url", "mongodb-url", "oidc-client-secret"},
        **{name: {f"{name}-postgres-url"} for name in ("library", "catalog", "exchange", "analysis")},
        **{name: {"indexer-postgres-url", "qdrant-url", "qdrant-api-key"} for name in ("indexer", "index")},
        **{name: set() for name in ("native", "neural")},
    }
    policy = of_kind(default_objects, "NetworkPolicy")["native"]["spec"]
    assert not policy["ingress"]
    assert {port["port"] for rule in policy["egress"] for port in rule["ports"]} == {53, 5671, 5672}


def test_only_the_library_can_write_to_existing_music_and_only_where_that_is_allowed(full_objects):
    writable = {
        (name, mount["mountPath"])
        for name, deployment in of_kind(full_objects, "Deployment").items()
        for mount in deployment["spec"]["template"]["spec"]["containers"][0]["volumeMounts"]
        if mount["name"].startswith("music") and not mount["readOnly"]
    }
    assert writable == {("library", "/music")}
    assert chart_containers(full_objects, str)["library"].environment["SLIPMAT_ALLOWED_ROOTS"] == "/music:/archive"


def test_no_pod_has_kubernetes_change_the_group_of_the_music(full_objects):
    pods = [deployment["spec"]["template"]["spec"] for deployment in of_kind(full_objects, "Deployment").values()]
    with_music = [pod for pod in pods if "music-0" in [volume["name"] for volume in pod["volumes"]]]
    assert len(with_music) == 5
    for pod in with_music:
        assert "fsGroup" not in pod["securityContext"]
        assert pod["securityContext"]["supplementalGroups"] == [2000]
    assert any("fsGroup" in pod["securityContext"] for pod in pods), "Nothing would make the media volume writable"


def connections_during_a_rollout(objects):
    containers = chart_containers(objects, str)
    return sum(
        (deployment["spec"]["replicas"] + 1) * int(containers[name].environment["SLIPMAT_POSTGRES_CONNECTIONS"])
        for name, deployment in of_kind(objects, "Deployment").items()
        if "SLIPMAT_POSTGRES_URL" in containers[name].environment
    )


def test_the_pods_cannot_open_more_connections_than_postgres_allows(tool, default_objects):
    assert connections_during_a_rollout(default_objects) <= 90
    more = {"services": {"gateway": {"replicas": 10}}}
    with pytest.raises(AssertionError, match="need 112 connections"):
        chart_objects(tool, more)
    assert connections_during_a_rollout(chart_objects(tool, more | {"postgres": {"connections": 290}})) == 280


def test_the_ingress_passes_large_uploads_beside_the_operators_own_annotations(full_objects):
    annotations = of_kind(full_objects, "Ingress")["gateway"]["metadata"]["annotations"]
    assert annotations["nginx.ingress.kubernetes.io/proxy-body-size"] == "0"
    assert annotations["a"] == "b"


def test_the_catalog_mounts_no_music(full_objects):
    assert "/music" not in chart_containers(full_objects, str)["catalog"].mounts


def test_an_upgrade_leaves_an_autoscaled_stage_its_replicas(full_objects):
    assert of_kind(full_objects, "HorizontalPodAutoscaler").keys() == {"neural"}
    assert [name for name, d in of_kind(full_objects, "Deployment").items() if "replicas" not in d["spec"]] == [
        "neural"
    ]


@pytest.fixture
def kubectl(tool, tmp_path):
    """Talks to a real API server, which has no nodes."""
    client_url, peer_url = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
    port, token, key = free_port(), secrets.token_hex(16), tmp_path / "accounts.key"
    (tmp_path / "tokens.csv").write_text(f"{token},tester,1,system:masters\n")
    output(tool("openssl"), "ecparam", "-name", "prime256v1", "-genkey", "-noout", "-out", key)
    etcd = f"""--data-dir=etcd --listen-client-urls={client_url} --advertise-client-urls={client_url}
        --listen-peer-urls={peer_url}"""
    api = f"""--etcd-servers={client_url} --bind-address=127.0.0.1 --advertise-address=127.0.0.1 --secure-port={port}
        --endpoint-reconciler-type=none --cert-dir=certs --token-auth-file=tokens.csv --authorization-mode=RBAC
        --service-account-key-file={key.name} --service-account-signing-key-file={key.name}
        --service-account-issuer=https://127.0.0.1 --service-cluster-ip-range=10.96.0.0/24 --watch-cache=false"""
    connection = [
        f"--server=https://127.0.0.1:{port}",
        f"--token={token}",
        "--certificate-authority=certs/apiserver.crt",
    ]

    def run(*arguments, **options):
        command = [tool("kubectl"), *connection, *arguments]
        return subprocess.run(command, cwd=tmp_path, env={"HOME": tmp_path}, capture_output=True, text=True, **options)

    with ExitStack() as stack:
        for name, flags in (("etcd", etcd), ("kube-apiserver", api)):
            environment = {"ETCD_UNSUPPORTED_ARCH": "arm64"}
            server = Process([tool(name), *flags.split()], tmp_path / "log", cwd=tmp_path, env=environment)
            stack.enter_context(closing(server)).start()

        def ready():
            server.check()
            trust = ssl.create_default_context(cafile=tmp_path / "certs/apiserver.crt")
            with closing(HTTPSConnection("127.0.0.1", port, context=trust, timeout=30)) as https:
                https.request("GET", "/readyz", headers={"Authorization": f"Bearer {token}"})
                return https.getresponse().status == 200

        eventually(ready, seconds=240, tolerate=OSError)
        yield run


def test_a_real_api_server_accepts_everything_under_the_restricted_standard(kubectl, default_objects, full_objects):
    labels = {"pod-security.kubernetes.io/warn": "restricted"}
    namespace = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "music", "labels": labels}}
    assert kubectl("create", "-f", "-", input=yaml.safe_dump(namespace)).returncode == 0

    def dry_run(objects):
        options = "--namespace=music", "--server-side", "--dry-run=server", "--validate=strict", "--warnings-as-errors"
        return kubectl("apply", *options, "-f", "-", input=yaml.safe_dump_all(objects))

    accepted = dry_run(default_objects + full_objects)
    assert (accepted.returncode, accepted.stdout.count("dry run")) == (0, len(default_objects + full_objects)), (
        accepted.stderr
    )
    as_root = yaml.safe_dump(of_kind(default_objects, "Deployment")["native"]).replace("10001", "0")
    assert "runAsUser=0" in dry_run([yaml.safe_load(as_root)]).stderr
