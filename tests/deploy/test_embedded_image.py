"""The one-container example. There is no Docker here, so its command runs as a plain process."""

import json
import os
import subprocess
import sys

from tests.deploy.rendering import image_environment, output
from tests.support.audio import write_tone
from tests.support.namespaces import isolated_network
from tests.support.servers_local import ROOT


def test_the_examples_command_and_settings_serve_the_music_and_print_the_link(tool, tmp_path, music):
    example = ROOT / "deploy/embedded/compose.yaml"
    (service,) = json.loads(output(tool("docker-compose"), "-f", example, "config", "--format", "json"))[
        "services"
    ].values()
    assert service["build"]["context"] == str(ROOT)
    mounted = {"/music": str(music), "/data": str(tmp_path / "data")}
    assert {volume["target"] for volume in service["volumes"]} == mounted.keys()

    write_tone(music / "tone.flac", seconds=1)
    settings = image_environment() | service["environment"]
    environment = os.environ | {name: mounted.get(value, value) for name, value in settings.items()}
    arguments = [mounted.get(argument, argument) for argument in service["command"]]
    with isolated_network() as container:
        program = [*container.enter, sys.executable, "-m", "slipmat"]
        with subprocess.Popen([*program, *arguments], env=environment, stdout=subprocess.PIPE, text=True) as server:
            try:
                invitation = next(line for line in server.stdout if "scan this code" in line)
                libraries = output(*program, "library", "list", env=environment)
            finally:
                server.terminate()
    assert "http://nas.local:8765/sign-in?token=" in invitation
    assert str(music) in libraries
