"""Times how soon Chromium sounds the compressed stream, at a file's start and after a jump.

python -m benchmarks.playback --minutes 6
"""

import tempfile
from collections.abc import Iterable
from pathlib import Path

import click
import numpy as np

from benchmarks.measuring import show
from slipmat.data_folder import Address, DataFolder
from tests.support.audio import beat, write_audio
from tests.support.command import serving
from tests.support.signing_in import sign_in
from tests.support.waiting import eventually
from tests.web.chromium import open_browser

MINUTES = 6
FORMATS = {
    "320.mp3": (44_100, {"kbps": 320}),
    "cd.flac": (44_100, {}),
    "96k.flac": (96_000, {}),
    "cd.wav": (44_100, {}),
    "cd.aiff": (44_100, {}),
    "aac.m4a": (44_100, {}),
    "alac.m4a": (44_100, {"codec": "alac"}),
    "raw.aac": (44_100, {}),
    "vorbis.ogg": (44_100, {}),
    "plain.opus": (48_000, {}),
    "plain.wma": (44_100, {}),
}

SECONDS_UNTIL_SOUND = """async ([url, jumpTo]) => {
  const audio = new Audio();
  async function until(seconds, act) {
    const started = performance.now();
    act();
    while (audio.seeking || audio.currentTime < seconds + 0.01) await new Promise((done) => setTimeout(done, 2));
    return (performance.now() - started) / 1000;
  }
  const times = [
    await until(0, () => Object.assign(audio, { src: url }).play()),
    await until(jumpTo, () => (audio.currentTime = jumpTo)),
  ];
  audio.removeAttribute("src");
  audio.load();
  return times;
}"""


def write_files(music: Path, names: Iterable[str], minutes: int) -> None:
    for name in names:
        rate, options = FORMATS[name]
        if not (music / name).exists():
            samples = np.tile(np.outer(beat(128, 30, 0, rate), (1, 0.9)), (2 * minutes, 1))
            write_audio(music / name, samples, rate, **options)


@click.command(help=__doc__)
@click.argument("names", nargs=-1, type=click.Choice(list(FORMATS)))
@click.option("--minutes", default=MINUTES, show_default=True)
@click.option("--music", type=click.Path(path_type=Path), help="Keep the generated files here, to use again.")
def main(names: tuple[str, ...], minutes: int, music: Path | None) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        music, data = music or Path(scratch) / "music", Path(scratch) / "data"
        write_files(music, names or FORMATS, minutes)
        # A public URL makes the server keep an encoder ready, as --lan does, while it stays on loopback.
        with (
            serving(data, music, "--no-analysis", "--public-url", "http://localhost") as server,
            open_browser() as browser,
        ):
            eventually(lambda: server.get("/api/libraries")["items"][0]["scan_status"] == "completed")
            address = Address(str(server.http.base_url).rstrip("/"), DataFolder(data).token())
            context = browser.new_context()
            sign_in(context, address)
            page = context.new_page()
            page.goto(f"{address.url}/library")
            page.mouse.click(1, 1)  # sound needs a gesture first
            for track in server.tracks():
                start, jump = page.evaluate(SECONDS_UNTIL_SOUND, [f"/api/tracks/{track['id']}/stream", 40 * minutes])
                show(track["path"], f"starts in {start:.2f} s; a jump two thirds in takes {jump:.2f} s")


if __name__ == "__main__":
    main()
