"""What tests of the track page share."""

from playwright.sync_api import expect

GRID = {"start_seconds": 0.25, "bpm": 120, "beat_in_bar": 1, "beats_per_bar": 4}


def open_deck(page, track):
    page.goto(f"/library/tracks/{track['id']}")
    expect(page.locator("#bpm")).to_have_value(f"{track['bpm']:.2f}")
    expect(page.locator("#screen-notice")).to_be_empty()


def seek(page, seconds):
    page.get_by_label("Position", exact=True).fill(str(seconds))
    page.get_by_label("Position", exact=True).blur()
