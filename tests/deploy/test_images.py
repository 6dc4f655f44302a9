import sys
from importlib.metadata import packages_distributions

import grimp
import pytest
from packaging.requirements import Requirement

from slipmat_shared.contracts.messages import Source
from tests.deploy.rendering import PROJECT, group_requirements, image_distributions

OPTIONAL_OR_EMBEDDED = {"essentia", "psutil", "pyrekordbox", "qdrant_edge", "sqlalchemy", "sqlcipher3"}


@pytest.fixture(scope="module")
def imports():
    packages = [f"slipmat_{name}" for name in (*Source, "formats", "shared")]
    return grimp.build_graph(*packages, include_external_packages=True, cache_dir=None), packages_distributions()


@pytest.mark.parametrize("service", [source.value for source in Source])
def test_an_image_holds_everything_that_its_service_can_import(service, imports):
    graph, providers = imports
    reached = graph.find_upstream_modules(f"slipmat_{service}", as_package=True)
    libraries = {name for name in reached if not name.startswith("slipmat")} - sys.stdlib_module_names
    held = {distribution.name for distribution in image_distributions(service)}
    assert {name for name in libraries - OPTIONAL_OR_EMBEDDED if held.isdisjoint(providers[name])} == set()


def test_an_image_leaves_out_what_only_other_services_need():
    own = {"analysis": "onnxruntime", "gateway": "litestar", "indexer": "qdrant-client", "exchange": "construct"}
    for service in Source:
        held = {distribution.name for distribution in image_distributions(service.value)}
        assert held & {*own.values()} == {own[service]} if service in own else held.isdisjoint(own.values())


def test_the_catalogs_image_holds_no_audio_package():
    held = {distribution.name for distribution in image_distributions("catalog")}
    assert held.isdisjoint({"av", "mutagen", "numpy", "soundfile"})


def test_a_plain_install_can_run_every_service():
    installed = {Requirement(text).name for text in PROJECT["project"]["dependencies"]} | {"essentia"}
    assert {need.name for service in Source for need in group_requirements(service.value)} <= installed
