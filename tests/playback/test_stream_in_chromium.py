"""What Chromium plays of the stream lies where the analysis says, in an <audio> element and on the deck."""

import re

import numpy as np
import pytest
from playwright.sync_api import expect

from slipmat_gateway.web.assets import STATIC
from tests.playback.sound import as_analysed, place_of, worst_error
from tests.support.signing_in import sign_in
from tests.support.waiting import eventually
from tests.web.chromium import open_browser

pytestmark = pytest.mark.browser

RATE = 48_000
NAMES = ["lame.mp3", "high-rate.flac", "aac.m4a"]

# A busy machine makes the element fall silent now and then, so only its first samples are compared.
FIRST_SOUND_AFTER_SEEK = """async ([url, seconds, recorderSource]) => {
  const happened = (target, name) => new Promise((resolve) => target.addEventListener(name, resolve, { once: true }));
  const audio = new Audio(url);
  await happened(audio, "canplay");
  if (seconds) {
    audio.currentTime = seconds;
    await happened(audio, "seeked");
  }
  const context = new AudioContext({ sampleRate: 48000 });
  await context.audioWorklet.addModule(URL.createObjectURL(new Blob([recorderSource], { type: "text/javascript" })));
  const recorder = new AudioWorkletNode(context, "recorder");
  context.createMediaElementSource(audio).connect(recorder).connect(context.destination);
  recorder.port.start();
  const recorded = happened(recorder.port, "message");
  await audio.play();
  const { data } = await recorded;
  audio.pause();
  await context.close();
  return data;
}"""

RECORDER = """registerProcessor("recorder", class extends AudioWorkletProcessor {
  samples = [];
  process([[channel = []]]) {
    for (const sample of channel) if (sample || this.samples.length) this.samples.push(sample);
    if (this.samples.length >= 4096) this.port.postMessage(this.samples);
    return this.samples.length < 4096;
  }
})"""

READ_AS_THE_DECK_DOES = """async ([module, id, first]) => {
  const stream = await (await import(module)).Stream.open(id);
  const samples = [];
  while (first + samples.length < stream.frames) {
    const at = first + samples.length;
    samples.push(...(await stream.read(at, Math.min(4800, stream.frames - at)))[0]);
  }
  return samples.join();
}"""


@pytest.fixture(scope="module")
def browser():
    with open_browser("--host-resolver-rules=MAP nas.lan 127.0.0.1", "--no-proxy-server") as browser:
        yield browser


@pytest.fixture(scope="module")
def page(browser, site):
    with browser.new_context(base_url=site.app.address.url, bypass_csp=True) as context:
        sign_in(context, site.app.address)
        page = context.new_page()
        page.goto("/library")
        page.keyboard.press("Space")  # sound needs a gesture first
        yield page


@pytest.fixture
def first_heard(page, ids, records):
    """Where on the analysis's timeline the first sound lies, when an element is told to play from there."""

    def first_heard(name, seconds):
        heard = page.evaluate(FIRST_SOUND_AFTER_SEEK, [f"/api/tracks/{ids[name]}/stream", seconds, RECORDER])
        return place_of(np.array(heard), as_analysed(records / name)) / RATE

    return first_heard


@pytest.mark.parametrize("name", NAMES)
def test_an_audio_element_starts_on_the_first_sample(first_heard, name):
    assert first_heard(name, 0) == 0


@pytest.mark.parametrize("seconds", [1, 7.3, 11.95])
def test_an_audio_element_seeks_as_exactly_as_chromium_can_in_an_mp3(first_heard, seconds):
    """After a seek Chromium forgets the 23 ms that it trimmed, and may stay silent for the frame that it lands in."""
    assert first_heard("aac.m4a", seconds) == pytest.approx(seconds, abs=0.035)


@pytest.mark.parametrize("first", [0, 9 * RATE + 17])
def test_the_deck_reads_the_very_samples_up_to_the_end(page, ids, records, first):
    text = page.evaluate(READ_AS_THE_DECK_DOES, [f"{STATIC}/js/deck/stream.js", ids["lame.mp3"], first])
    heard, expected = np.array(text.split(","), float), as_analysed(records / "lame.mp3")[first:]
    assert worst_error(heard, expected) < 0.05
    assert len(heard) == pytest.approx(len(expected), abs=0.1 * RATE)


@pytest.fixture
def phone(browser, site):
    """Signed in by the link over plain HTTP, where a browser holds some of its features back. Script errors fail."""
    origin, errors = site.app.address.url.replace("127.0.0.1", "nas.lan"), []
    with browser.new_context(base_url=origin, viewport={"width": 390, "height": 844}, has_touch=True) as context:
        page = context.new_page()
        page.on("pageerror", errors.append)
        page.goto(f"/sign-in?token={site.app.address.token}")
        yield page
    assert errors == []


def test_over_a_network_the_list_plays_the_stream(phone):
    with phone.expect_response(re.compile(r"/(audio|listen|stream)$")) as audio:
        phone.get_by_role("button", name=re.compile("^Play .*lame")).tap()
    assert audio.value.url.endswith("/stream")


def test_over_a_network_the_deck_plays_the_stream_and_saves_a_cue(phone, site, ids):
    phone.goto(f"/library/tracks/{ids['plain.aiff']}")
    expect(phone.locator("#clock")).to_contain_text("0:00")
    with phone.expect_response(re.compile(r"/(audio|listen|stream)$")) as audio:
        phone.keyboard.press("Space")
    assert audio.value.url.endswith("/stream")
    expect(phone.locator("#clock")).to_contain_text(re.compile(r"0:0[1-9]"))
    phone.keyboard.press("1")
    assert eventually(lambda: site.get(f"/api/tracks/{ids['plain.aiff']}")["cues"])[0]["pad"] == 0
