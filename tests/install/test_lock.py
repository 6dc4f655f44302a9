"""The lock has a ready-made wheel of everything, on every computer that Slipmat supports."""

import tomllib
from pathlib import Path

import pytest
from packaging import tags
from packaging.markers import Marker
from packaging.requirements import Requirement
from packaging.utils import parse_wheel_filename

ROOT = Path(__file__).parents[2]
PACKAGES = tomllib.loads((ROOT / "uv.lock").read_text())["package"]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]


def mac(version, machine):
    markers = {"sys_platform": "darwin", "platform_machine": machine, "platform_release": f"{version + 9}.6.0"}
    return markers, list(tags.mac_platforms((version, 0), machine))


def linux(machine):
    markers = {"sys_platform": "linux", "platform_machine": machine, "platform_release": "6.8.0-45-generic"}
    names = [*(f"manylinux_2_{glibc}" for glibc in range(5, 29)), "manylinux1", "manylinux2014"]
    return markers, [f"{name}_{machine}" for name in names]


# Each has its newest Python. ONNX Runtime has no build for 3.14 on Intel Macs or macOS 13.
COMPUTERS = {
    "macOS 13, Intel": (*mac(13, "x86_64"), 13),
    "macOS 15, Intel": (*mac(15, "x86_64"), 13),
    "macOS 13, Apple silicon": (*mac(13, "arm64"), 13),
    "macOS 14, Apple silicon": (*mac(14, "arm64"), 14),
    "macOS 15, Apple silicon": (*mac(15, "arm64"), 14),
    "Linux, x86_64": (*linux("x86_64"), 14),
    "Linux, Arm": (*linux("aarch64"), 14),
}


def locked_for(markers):
    """The packages that `scripts/test` would install: the project's, its extras' and the developers'."""
    (project,) = (package for package in PACKAGES if package["name"] == "slipmat")
    wanted = [{"name": "slipmat", "extra": list(project["optional-dependencies"])}, *project["dev-dependencies"]["dev"]]
    found = {}
    while wanted:
        need = wanted.pop()
        if "marker" in need and not Marker(need["marker"]).evaluate(markers):
            continue
        (package,) = (p for p in PACKAGES if p["name"] == need["name"] and need.get("version") in (None, p["version"]))
        if package["name"] not in found:
            found[package["name"]] = package
            wanted += package.get("dependencies", [])
        for extra in need.get("extra", []):
            wanted += package["optional-dependencies"][extra]
    del found["slipmat"]
    return found.values()


def wheel_tags(package):
    names = (wheel["url"].rpartition("/")[2] for wheel in package.get("wheels", []))
    return {tag for name in names for tag in parse_wheel_filename(name)[3]}


@pytest.mark.parametrize("computer", COMPUTERS)
def test_nothing_has_to_be_compiled(computer):
    markers, platforms, newest = COMPUTERS[computer]
    without_a_wheel = []
    for minor in range(11, newest + 1):
        python = {"python_version": f"3.{minor}", "python_full_version": f"3.{minor}.0"}
        usable = {
            *tags.cpython_tags((3, minor), [f"cp3{minor}"], platforms),
            *tags.compatible_tags((3, minor), platforms=platforms),
        }
        without_a_wheel += [
            f"{package['name']} {package['version']} on 3.{minor}"
            for package in locked_for(markers | python)
            if usable.isdisjoint(wheel_tags(package))
        ]
    assert without_a_wheel == []


def test_every_dependency_has_a_lower_bound_for_ci_to_check():
    everywhere = [need for need in map(Requirement, PROJECT["dependencies"]) if not need.marker]
    assert [need.name for need in everywhere if ">=" not in str(need.specifier)] == []
