"""Headless Chromium, for any test of the pages."""

import os
import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

PATIENCE_MS = int(os.environ.get("SLIPMAT_BROWSER_PATIENCE_MS", "60000"))


@contextmanager
def open_browser():
    if not (program := shutil.which("chromium")):
        give_up = pytest.fail if os.environ.get("SLIPMAT_REQUIRE_SERVERS") == "1" else pytest.skip
        give_up("The pages are tested in Chromium, and there is no `chromium` on PATH.")
    expect.set_options(timeout=PATIENCE_MS)
    flags = ["--disable-gpu", "--disable-quic"]
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=program, args=flags) as browser:
        yield browser
