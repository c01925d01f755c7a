import os
import shutil
import signal
from contextlib import suppress

import psutil
import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support import spawn

expect.set_options(timeout=120_000)
_OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


@pytest.fixture
def start():
    """Starts a playground in the test's folder, and returns its process and its address."""
    started = []

    def call(port=0):
        server = spawn("playground", "--no-browser", "--port", port)
        started.append(psutil.Process(server.pid))
        return server, server.stdout.readline().split()[-1]

    yield call
    for process in started:
        with suppress(psutil.NoSuchProcess):
            for each in (*process.children(recursive=True), process):
                each.send_signal(signal.SIGKILL)


@pytest.fixture
def browser():
    """A browser's window, in which a script's error fails the test."""
    found = os.environ.get("CHROMIUM") or shutil.which("chromium")
    if not found and not os.environ.get("CI"):
        pytest.skip("install chromium, or name its program in CHROMIUM")
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=found or "chromium", args=_OFFLINE)
        window, errors = chromium.new_context(viewport={"width": 1300, "height": 900}), []
        window.set_default_timeout(120_000)
        window.on("weberror", lambda caught: errors.append(caught.error))
        yield window
        assert not errors
