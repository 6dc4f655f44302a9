"""Headless Chromium, for any test of the pages."""

import os
import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

PATIENCE_MS = int(os.environ.get("SLIPMAT_BROWSER_PATIENCE_MS", "60000"))


def give_up(reason):
    """A missing tool fails the test in CI, and skips it elsewhere."""
    (pytest.fail if os.environ.get("SLIPMAT_REQUIRE_SERVERS") == "1" else pytest.skip)(reason)


def find_browser(*names):
    if not (program := next(filter(None, map(shutil.which, names)), None)):
        give_up(f"This test needs a browser, and there is no `{names[0]}` on PATH.")
    return program


@contextmanager
def open_browser(*more_flags):
    program = find_browser("chromium")
    expect.set_options(timeout=PATIENCE_MS)
    flags = ["--disable-gpu", "--disable-quic", *more_flags]
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=program, args=flags) as browser:
        yield browser
