"""`slipmat serve --lan`, between two network namespaces that the test makes. Neither has a way out to any other."""

import json
import os
import re
import subprocess
import sys
from contextlib import ExitStack
from types import SimpleNamespace

import pytest
import segno

from tests.support.audio import write_tone
from tests.support.namespaces import isolated_network
from tests.support.waiting import eventually

LAPTOP, PHONE = "192.168.77.1", "192.168.77.2"

# Signs in with a link, as a browser would, and then fetches the start of the first track's stream.
PHONE_PROGRAM = """
import json, ssl, sys, urllib.request as web
link, *certificate = sys.argv[1:]
origin, cookies = link.partition("/sign-in")[0], web.HTTPCookieProcessor()
trusting = web.HTTPSHandler(context=ssl.create_default_context(cafile=certificate[0] if certificate else None))
browser = web.build_opener(web.ProxyHandler({}), cookies, trusting)
page = browser.open(link).url
(track,) = json.load(browser.open(origin + "/api/tracks"))["items"]
audio = browser.open(web.Request(f"{origin}/api/tracks/{track['id']}/stream", headers={"Range": "bytes=0-9999"}))
(cookie,) = cookies.cookiejar
print(json.dumps({"page": page.partition("#")[0], "audio_bytes": len(audio.read()), "secure_cookie": cookie.secure}))
"""


@pytest.fixture(scope="module")
def home():
    with isolated_network() as laptop, isolated_network(beside=laptop) as phone:
        laptop.ip(f"link add wifi type veth peer name wifi netns {phone.id}")
        for device, address in ((laptop, LAPTOP), (phone, PHONE)):
            device.ip(f"address add {address}/24 dev wifi")
            device.ip("link set wifi up")
        eventually(lambda: "state UP" in laptop.ip("link show wifi"))
        yield SimpleNamespace(laptop=laptop.enter, phone=phone.enter)


@pytest.fixture
def serve(home, tmp_path, music):
    """Starts the server on the laptop, and gives what it printed once a command there finds its track."""
    write_tone(music / "tone.aiff", title="Tone")
    environment = os.environ | {"SLIPMAT_DATA_DIR": str(tmp_path / "data"), "SLIPMAT_LOG_LEVEL": "warning"}
    program, output = [*home.laptop, sys.executable, "-m", "slipmat"], tmp_path / "output"

    def serve(*options):
        command = [*program, "serve", music, "--no-analysis", *options]
        process = stack.enter_context(
            subprocess.Popen(command, env=environment, stdout=stack.enter_context(output.open("w")))
        )
        stack.callback(process.terminate)
        eventually(output.read_text)
        eventually(lambda: b"Tone" in subprocess.check_output([*program, "search"], env=environment))
        return output.read_text()

    with ExitStack() as stack:
        yield serve


def on_phone(home, *arguments):
    return subprocess.run(
        [*home.phone, sys.executable, "-c", PHONE_PROGRAM, *arguments], capture_output=True, text=True
    )


def link_for_the_phone(printed):
    return re.search(r"scan this code or open (\S+)", printed)[1]


def drawn_modules(printed):
    """The rows of the printed QR code without its border, with 1 for dark. A character holds two, and ink is light."""
    rows = []
    for line in re.findall(r"^[█▀▄][█▀▄ ]+$", printed, re.MULTILINE):
        rows += [[int(character not in light) for character in line[4:-4]] for light in ("█▀", "█▄")]
    return rows[4 : 4 + len(rows[0])]


def test_without_lan_the_phone_cannot_connect(home, serve):
    link = serve().split()[-1].replace("127.0.0.1", LAPTOP)
    assert "Connection refused" in on_phone(home, link).stderr


def test_the_printed_code_signs_a_phone_in_and_it_plays(home, serve):
    printed = serve("--lan")
    link = link_for_the_phone(printed)
    assert drawn_modules(printed) == [list(row) for row in segno.make_qr(link).matrix]
    assert "only on a network that you trust" in printed
    visit = json.loads(on_phone(home, link).stdout)
    assert visit == {"page": f"http://{LAPTOP}:8765/library", "audio_bytes": 10_000, "secure_cookie": False}


def test_with_a_certificate_the_phone_is_served_over_https_only(home, serve, tmp_path):
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    request = f"openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=slipmat -addext subjectAltName=IP:{LAPTOP}"
    subprocess.run([*request.split(), "-out", certificate, "-keyout", key], check=True, capture_output=True)
    printed = serve("--lan", "--tls-certificate", certificate, "--tls-key", key)
    assert "plain HTTP" not in printed
    visit = json.loads(on_phone(home, link_for_the_phone(printed), certificate).stdout)
    assert visit == {"page": f"https://{LAPTOP}:8765/library", "audio_bytes": 10_000, "secure_cookie": True}
    assert on_phone(home, link_for_the_phone(printed).replace("https", "http")).returncode != 0


def test_a_file_that_is_no_certificate_is_refused_before_anything_listens(home, tmp_path):
    (tmp_path / "notes.txt").write_text("not PEM")
    command = [*home.laptop, sys.executable, "-m", "slipmat", "serve", "--lan", "--tls-certificate", "notes.txt"]
    environment = os.environ | {"SLIPMAT_DATA_DIR": str(tmp_path / "data")}
    refused = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert "bad_certificate" in refused.stderr
