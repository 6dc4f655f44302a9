"""Hearing a seam, judged on the samples that are handed to Web Audio.

The first track sounds only on the left and the second only on the right, so each can be told from the mix.
"""

import base64
import json

import numpy as np
import pytest
from playwright.sync_api import expect

from slipmat_shared.music.grid import Grid, Segment
from tests.support.audio import write_audio
from tests.web.driving import open_page

pytestmark = pytest.mark.browser

RATE = 48_000
SECONDS = 56
BASS_HZ, TONE_HZ, CLICK_HZ = 50, 700, 4000
OUT_BAR, BEATS = 3, 32 * 4

# The clock is always just behind what has been sent, so that a minute of music is handed over in a moment.
RECORDER = """
window.handed = [];
Object.defineProperty(BaseAudioContext.prototype, "currentTime", {
  get: () => (handed.length ? handed.at(-1).when - 0.1 : 0),
});
AudioBufferSourceNode.prototype.start = function (when) { handed.push({ when, buffer: this.buffer }); };
AudioBufferSourceNode.prototype.stop = () => {};
"""
TAKE_RECORDING = """() => {
  const frameOf = ({ when, buffer }) => Math.round((when - handed[0].when) * buffer.sampleRate);
  const frames = new Int16Array(2 * (frameOf(handed.at(-1)) + handed.at(-1).buffer.length));
  for (const slice of handed) for (const side of [0, 1]) {
    const first = frameOf(slice);
    slice.buffer.getChannelData(side).forEach((sample, at) => { frames[2 * (first + at) + side] += sample * 32767; });
  }
  handed.length = 0;
  return new Promise((resolve) => {
    const reader = Object.assign(new FileReader(), { onload: () => resolve(reader.result.split(",")[1]) });
    reader.readAsDataURL(new Blob([frames]));
  });
}"""


def grid_of(start, *tempos):
    """Each tempo lasts for ten bars, and the last one to the end."""
    starts = start + np.cumsum([0, *(40 * 60 / bpm for bpm in tempos[:-1])])
    return Grid(tuple(Segment(float(seconds), bpm) for seconds, bpm in zip(starts, tempos, strict=True)))


GRIDS = grid_of(0.1, 170, 170, 174), grid_of(0.237, 160, 181.3, 168, 175)


def write_clicks(path, grid, side, level, rate):
    time = np.arange(SECONDS * rate) / rate
    beats = np.array([seconds for seconds, _ in grid.beats(SECONDS)])
    from_beat = time - beats[np.searchsorted((beats[1:] + beats[:-1]) / 2, time)]
    clicks = np.exp(-((from_beat / 0.001) ** 2)) * np.cos(2 * np.pi * CLICK_HZ * from_beat)
    sound = 0.5 * clicks + 0.2 * np.sin(2 * np.pi * BASS_HZ * time) + 0.2 * np.sin(2 * np.pi * TONE_HZ * time)
    write_audio(path, np.outer(level * sound, np.eye(2)[side]), rate, title=path.stem)


@pytest.fixture(scope="module")
def pair(site, tmp_path_factory):
    """A crate of two tracks, and their ids."""
    folder = tmp_path_factory.mktemp("seam")
    write_clicks(folder / "First.wav", GRIDS[0], 0, 1, RATE)
    write_clicks(folder / "Second.flac", GRIDS[1], 1, 0.3, 44_100)
    library = site.scan(folder)
    site.drain()
    tracks = site.tracks(library_id=library)
    for track, grid in zip(tracks, GRIDS, strict=True):
        segments = [{"start_seconds": each.start_seconds, "bpm": each.bpm} for each in grid.segments]
        review = {"expected_revision": track["revision"], "grid": {"segments": segments}}
        site.post(f"/api/tracks/{track['id']}/review", review)
    first, second = (track["id"] for track in tracks)
    site.call("PUT", f"/api/tracks/{first}/seam/{second}", json={"out_bar": OUT_BAR, "in_bar": 1})
    crate = site.post("/api/crates", {"name": "Seams", "track_ids": [first, second, first]})
    yield crate["id"], first, second
    site.call("DELETE", f"/api/crates/{crate['id']}")
    site.finish(site.call("DELETE", f"/api/libraries/{library}"))


def band(samples, low_hz, high_hz):
    """The envelope of one band."""
    spectrum = np.fft.fft(samples, 1 << len(samples).bit_length())
    hz = np.fft.fftfreq(len(spectrum), 1 / RATE)
    return 2 * np.abs(np.fft.ifft(spectrum * ((low_hz < hz) & (hz < high_hz))))[: len(samples)]


def click_times(samples, near):
    """The loudest moment within most of a beat around each time. A click that is missing or smeared fails."""
    envelope, reach = band(samples, CLICK_HZ / 2, CLICK_HZ * 2), RATE // 7
    windows = np.array([envelope[frame - reach : frame + reach] for frame in (near * RATE).astype(int)])
    peaks = windows.argmax(axis=1)
    elsewhere = np.where(np.abs(np.arange(2 * reach) - peaks[:, None]) > 0.004 * RATE, windows, 0)
    assert (windows.max(axis=1) > 4 * elsewhere.max(axis=1)).all()
    return near + (peaks - reach) / RATE


def strength(samples, hz):
    """The loudest frequency near this one, and the level of all near it."""
    spectrum = np.abs(np.fft.rfft(samples * np.hanning(len(samples))))
    frequencies = np.fft.rfftfreq(len(samples), 1 / RATE)
    spectrum[np.abs(frequencies / hz - 1) > 0.3] = 0
    return frequencies[spectrum.argmax()], 10 * np.log10(np.sum(spectrum**2) / len(samples) ** 2)


@pytest.mark.parametrize("key_lock", [True, False])
def test_beats_stay_within_3_ms_over_32_bars_of_several_tempos(page, pair, key_lock):
    page.add_init_script(RECORDER)
    page.add_init_script(
        f"localStorage['slipmat:mix-bars'] = 32; localStorage['slipmat:key-lock'] = {json.dumps(key_lock)}"
    )
    open_page(page, f"/library/crates/{pair[0]}")
    page.get_by_role("button", name="Hear the seam into Second").click()
    # Most of a minute of music is stretched first, which is real work for a busy machine.
    expect(page.get_by_role("dialog").get_by_role("button", name="Play", exact=True)).to_be_visible(timeout=120_000)
    left, right = np.frombuffer(base64.b64decode(page.evaluate(TAKE_RECORDING)), np.int16).reshape(-1, 2).T / 32767

    # The recording starts two bars before the mix, which is at the first track's first beat.
    beats = np.array([seconds for seconds, _ in GRIDS[0].beats(SECONDS)]) - GRIDS[0].segments[0].start_seconds
    beats = beats[(OUT_BAR - 1) * 4 :][:BEATS]
    outgoing, incoming = click_times(left, beats), click_times(right, beats)
    assert np.abs(outgoing - beats).max() < 0.0005
    assert np.abs(incoming - outgoing).max() < 0.003

    def heard(samples, first_beat, hz):
        return strength(samples[round(beats[first_beat] * RATE) : round(beats[first_beat + 7] * RATE)], hz)

    before, after = BEATS // 2 - 8, BEATS // 2
    assert heard(left, before, BASS_HZ)[1] > heard(right, before, BASS_HZ)[1] + 30
    assert heard(right, after, BASS_HZ)[1] > heard(left, after, BASS_HZ)[1] + 30
    pitch, level = heard(right, before, TONE_HZ)
    assert level == pytest.approx(heard(left, before, TONE_HZ)[1], abs=1)
    assert pitch == pytest.approx(TONE_HZ if key_lock else TONE_HZ * 170 / 181.3, rel=0.005)


def test_a_set_is_auditioned_and_a_seam_is_moved_kept_and_marked_from_the_keyboard(page, press, site, pair):
    crate, first, second = pair
    page.add_init_script(RECORDER)
    page.add_init_script("localStorage['slipmat:mix-bars'] = 4")
    open_page(page, f"/library/crates/{crate}")
    expect(page.locator(".seam-cell button")).to_have_count(2)
    press("Shift+H")
    dialog = page.get_by_role("dialog")
    expect(dialog).to_contain_text("Seam 2 of 2")
    expect(dialog.get_by_role("button", name="Play", exact=True)).to_be_visible()
    dialog.get_by_label("Play on").uncheck()
    press("[")
    expect(dialog.get_by_role("group", name="Mix out")).to_contain_text("Bar 3 ")
    press("Shift+ArrowRight", "ArrowLeft", "ArrowDown", "k", "g")
    expect(dialog).to_contain_text("Kept as cues")
    expect(dialog.get_by_role("group", name="Mix out")).to_contain_text("cue Bar 10 ")
    expect(page.locator("#saving")).to_have_js_property("hidden", True)
    seam = site.get(f"/api/tracks/{first}/seam/{second}")
    assert (seam["outgoing"]["bar"], seam["incoming"]["bar"], seam["marked"]) == (10, 2, True)
    dialog.get_by_role("button", name="Undo").click()
    expect(dialog.get_by_role("group", name="Mix out")).to_contain_text("Mix out Bar 10 ")
    assert site.get(f"/api/tracks/{first}/seam/{second}")["outgoing"]["bar"] == OUT_BAR
