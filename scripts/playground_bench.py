"""Measure the playground in headless Chromium: its pictures a second, and what they cost training.

Stretches with and without the live view take turns within one run, so that both meet the same
machine and the same stage of learning. Run it on a machine that is otherwise idle.
"""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from pathlib import Path
from statistics import median

from playwright.sync_api import Page, expect, sync_playwright

from mariorl.runs import folder, tables

ROUNDS, SECONDS = 3, 5
MARIORL = [sys.executable, "-m", "mariorl"]
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


def stretch(page: Page, canvas: str, run: Path | None = None) -> tuple[float, float]:
    """The pictures and the training steps in a second."""

    def now() -> tuple[float, int, float, float]:
        row = (
            tables.METRICS.read(folder.find(run))[-1]
            if run
            else {"step": 0, "seconds": time.time()}
        )
        pictures = int(page.get_attribute(canvas, "data-pictures") or 0)
        return time.monotonic(), pictures, row["step"], row["seconds"]

    page.wait_for_timeout(1500)
    before = now()
    page.wait_for_timeout(1000 * SECONDS)
    wall, pictures, steps, seconds = (b - a for a, b in zip(before, now(), strict=True))
    return pictures / wall, steps / seconds


def live_view(page: Page, obs: str) -> None:
    """Train on a hard stage, with no evaluation to disturb the pace."""
    run, unseen, seen, served = Path(obs), [], [], []
    flags = f"train --stage 8-3 --obs {obs} --target off --set eval_every=1e9 --run {run}"
    trainer = subprocess.Popen([*MARIORL, *flags.split()], stdout=subprocess.DEVNULL)
    try:
        while not (run / "milestones" / "32768.safetensors").exists():
            time.sleep(0.2)
        page.evaluate("run => sessionStorage.run = run", obs)
        for _ in range(ROUNDS):
            page.click("nav >> text=Watch it learn")
            page.wait_for_selector("#close-up[data-pictures]")
            seen.append(stretch(page, "#close-up", run))
            page.evaluate("document.getElementById('watching').style.display = 'none'")
            served.append(stretch(page, "#close-up", run)[1])
            page.evaluate("document.getElementById('watching').style.display = ''")
            page.click("nav >> text=Keep and share")
            page.wait_for_timeout(2500)  # until the run no longer saves for a watcher
            unseen.append(stretch(page, "#close-up", run)[1])
    finally:
        trainer.terminate()
        trainer.wait()
    pictures, steps = map(median, zip(*seen, strict=True))
    slower = (1 - each / median(unseen) for each in (steps, median(served)))
    print(
        f"From {obs}: {pictures:.1f} pictures/s. Unwatched, {median(unseen):,.0f} steps/s.", end=" "
    )
    print("Watched, {:.0%} slower, or {:.0%} while the browser paints nothing.".format(*slower))


def drawing(page: Page, level: str) -> None:
    """Ask about a level of ordinary length, and play it."""
    page.click("nav >> text=Draw a level")
    page.click("#paste")
    page.fill("#pasted", level)
    page.click("text=Use it")
    page.wait_for_timeout(3000)
    began = time.monotonic()
    page.click("#generalist")
    expect(page.locator("#verdict")).to_contain_text("It cleared")
    print(f"The generalist's answer: {time.monotonic() - began:.1f} s")
    page.click("#play")
    print(f"Keyboard play: {stretch(page, '#screen')[0]:.1f} frames/s")
    page.keyboard.press("Escape")


if __name__ == "__main__":
    expect.set_options(timeout=120_000)
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch), sync_playwright() as playwright:
        subprocess.run([*MARIORL, "level", "new", "--seed", "3", "--out", "a.txt"], check=True)
        line = [*MARIORL, "playground", "--no-browser", "--port", "0"]
        server = subprocess.Popen(line, stdout=subprocess.PIPE, text=True)
        try:
            program = os.environ.get("CHROMIUM") or shutil.which("chromium")
            browser = playwright.chromium.launch(executable_path=program, args=OFFLINE)
            tab = browser.new_page(viewport={"width": 1300, "height": 900})
            tab.goto(server.stdout.readline().split()[-1] + "#draw")
            tab.wait_for_selector("#drawing[style]")
            drawing(tab, Path("a.txt").read_text())
            for kind in sys.argv[1:] or ("tiles", "pixels"):
                live_view(tab, kind)
        finally:
            server.send_signal(signal.SIGINT)
            server.wait()
