import pytest

from tests.deploy.rendering import chart_objects

EVERY_OPTION = {
    "music": [{"claim": "pool", "path": "/music", "readOnly": False}, {"claim": "archive", "path": "/archive"}],
    "musicGroups": [2000],
    "settings": {"SLIPMAT_QUOTA_BYTES": "50000000000"},
    "media": {"storageClass": "shared"},
    "workers": {"neural": {"maxReplicas": 8}},
    "ingress": {"enabled": True, "className": "traefik", "tlsSecret": "slipmat-tls", "annotations": {"a": "b"}},
    "networkPolicy": {"metricsFrom": [{"namespaceSelector": {"matchLabels": {"team": "monitoring"}}}]},
}


@pytest.fixture(scope="session")
def default_objects(tool):
    return chart_objects(tool)


@pytest.fixture(scope="session")
def full_objects(tool):
    return chart_objects(tool, EVERY_OPTION)
