"""Servers run in containers, from the images that the Compose file pins."""

from functools import cache

import yaml

from tests.support.servers_local import ROOT


@cache
def docker_runs():
    import docker

    try:
        return docker.from_env(timeout=5).ping()
    except (docker.errors.DockerException, OSError):
        return False


class Container:
    """It keeps its port on loopback when it is killed and started again."""

    def __init__(self, service, inner_port, port, environment):
        from testcontainers.core.container import DockerContainer

        pinned = yaml.safe_load((ROOT / "compose.yaml").read_text())["services"][service]
        environment |= {name: value for name, value in pinned["environment"].items() if name == "GLIBC_TUNABLES"}
        self._container = DockerContainer(pinned["image"], env=environment)
        self._container.with_bind_ports(inner_port, ("127.0.0.1", port))
        self._created = False

    def start(self):
        (self._container.get_wrapped_container() if self._created else self._container).start()
        self._created = True

    def kill(self):
        container = self._container.get_wrapped_container()
        container.kill()
        container.wait()

    def check(self):
        container = self._container.get_wrapped_container()
        container.reload()
        assert container.status != "exited", container.logs(tail=50).decode()

    def close(self):
        if self._created:
            self._container.stop()
