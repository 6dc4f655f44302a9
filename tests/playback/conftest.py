import pytest

from slipmat_gateway.network import Network
from slipmat_shared.settings import Settings
from tests.playback.sound import FORMATS, noise
from tests.support.audio import write_audio
from tests.support.server import start_server


@pytest.fixture(scope="package")
def records(tmp_path_factory):
    folder = tmp_path_factory.mktemp("records")
    for name, (rate, channels, options) in FORMATS.items():
        write_audio(folder / name, noise(rate, channels), rate, **options)
    return folder


@pytest.fixture(scope="package")
def site(records, tmp_path_factory):
    """It listens on loopback, and also answers to the name `nas.lan`."""
    settings = Settings(data_dir=tmp_path_factory.mktemp("data"), port=0, workers=1)
    with start_server(settings, network=Network(public_url="http://nas.lan")) as server:
        server.scan(records)
        yield server


@pytest.fixture(scope="package")
def ids(site):
    return {track["path"]: track["id"] for track in site.tracks()}
