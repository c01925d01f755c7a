"""The real page, in headless Chromium."""

import http.client
import re
import signal
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import pytest
from playwright.sync_api import expect
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from mariorl.runs import folder
from tests.support import LEVEL, spawn, stored, wait_until


def opened(browser, address, screen):
    page = browser.new_page()
    page.goto(f"{address}#{screen}")
    if screen == "draw":
        page.wait_for_selector("#drawing[style]")
    return page


def drawn(page):
    return page.evaluate("JSON.parse(sessionStorage.drawing).text")


def downloaded(page, label):
    with page.expect_download() as download:
        page.get_by_role("button", name=label).click()
    return download.value.suggested_filename, download.value.path().read_bytes()


def watch_a_step(page):
    expect(page.locator("#crowd-note")).to_contain_text(re.compile("at step [1-9]"))


def check_that_strangers_are_refused(address):
    parts = urlsplit(address)

    def status(path, **headers):
        link = http.client.HTTPConnection(parts.netloc)
        link.request("POST", path, "{}", headers)
        return link.getresponse().status

    ours = f"{parts.path}api/overview"
    assert [status(ours), status(ours, Origin=f"http://{parts.netloc}")] == [200, 200]
    refused = [status(path) for path in ("/api/overview", "/", f"/{'0' * 32}/api/overview")]
    refused += [status(ours, Origin=other) for other in ("http://127.0.0.1:1", "null")]
    assert {*refused, status(ours, Host="example.test")} == {403}
    for path, origin in ((parts.path, "http://127.0.0.1:1"), ("/", None)):
        with pytest.raises(InvalidStatus, match="403"):
            connect(f"ws://{parts.netloc}{path}stream", origin=origin, proxy=None)


def test_a_level_is_drawn_checked_trained_watched_and_taken_away(start, browser):
    server, address = start()
    page = opened(browser, address, "draw")
    check_that_strangers_are_refused(address)
    page.focus("#drawing")
    for key in ("Space", "ArrowRight", "Space", "ArrowUp", "Space", "Control+z"):
        page.keyboard.press(key)
    page.reload()
    assert (drawn(page).count("#"), "--M-----##-" in drawn(page)) == (2, True)
    for button, answer in (("check", "Yes. Search found"), ("generalist", "of 20 tries")):
        page.click(f"#{button}")
        expect(page.locator("#verdict")).to_contain_text(answer)
    assert downloaded(page, "Download its patch")[1].startswith(b"PATCH")

    Path("my-level.txt").write_text("the user's own")
    page.click("#save")
    page.click("text=Keep that file")
    expect(page.locator("#verdict")).to_contain_text("Nothing was saved")
    assert Path("my-level.txt").read_text() == "the user's own"
    page.fill("#name", "<b>../x")
    page.click("#save")
    expect(page.locator("#error")).to_contain_text("'<b>../x' cannot name a level")
    page.fill("#name", "mine")
    page.press("#name", "Enter")
    expect(page.locator("#verdict")).to_contain_text("Saved as mine.txt")
    page.press("#drawing", "o")  # its own file is replaced with no question
    page.click("#train-drawing")
    watch_a_step(page)
    expect(page.locator("#command")).to_contain_text("train --stage mine.txt --obs tiles")
    assert Path("mine.txt").read_text() == drawn(page)
    server.send_signal(signal.SIGINT)
    assert (server.wait(), server.stderr.read()) == (0, "")
    run = folder.find(None)
    assert (run.is_training, stored(run.path, "latest").state.step > 0) == (False, True)


@pytest.mark.long
def test_a_run_outlives_a_reload_a_stop_a_killed_trainer_and_a_killed_server(start, browser):
    server, address = start()
    page, state = opened(browser, address, "learn"), lambda: page.locator("#state")
    page.select_option("#stage", "8-3")
    page.click("#train")
    watch_a_step(page)
    page.reload()
    watch_a_step(page)
    other = opened(browser, address, "learn")
    watch_a_step(other)
    other.click("#train")
    expect(other.locator("#error")).to_contain_text("is still training: stop it first")
    other.close()
    page.click("#stop")
    expect(state()).to_contain_text("Stopped and saved")
    run = folder.find(None)

    def grows():
        before = stored(run.path, "latest").state.step
        page.click("#resume")
        wait_until(
            lambda: page.wait_for_timeout(100) or stored(run.path, "latest").state.step > before
        )

    grows()
    psutil.Process(server.pid).children()[0].kill()
    expect(page.locator("#error")).to_contain_text("ended unexpectedly")
    grows()
    (trainer,) = psutil.Process(server.pid).children()
    server.kill()
    expect(page.locator("#error")).to_contain_text("does not answer")
    page = opened(browser, start()[1], "learn")
    expect(state()).to_contain_text("Training, after")
    page.click("#stop")
    trainer.wait(60)

    page.click("text=Keep and share")
    name, agent = downloaded(page, "Download the agent")
    Path(name).write_bytes(agent)
    assert folder.find(name).settings().stage == "8-3"
    page.select_option("#quickest", "0")
    assert downloaded(page, "Download a clip")[1][4:8] == b"ftyp"
    page.get_by_role("button", name="Report").click()
    with browser.expect_page() as report:
        page.click("text=Open the report")
    expect(report.value.locator("h1")).to_contain_text(run.name)


@pytest.mark.long
def test_a_terminal_s_run_is_watched_and_stopped_and_its_name_stays_text(start, browser):
    page = opened(browser, start()[1], "learn")
    trainer = spawn("train", "--stage", "8-4", "--run", name := "runs/<img src=x>")
    watch_a_step(page)
    first = page.inner_text("#crowd-note")
    expect(page.locator("#crowd-note")).not_to_have_text(first, timeout=10_000)
    page.click("#stop")
    assert trainer.wait(60) == 130
    page.click("text=Keep and share")
    expect(page.locator("#runs b")).to_have_text(name)


@pytest.mark.long
def test_no_drawing_is_lost_to_another_tab_or_a_killed_server_and_each_can_be_played(
    start, browser
):
    server, address = start()
    tabs = [opened(browser, address, "draw") for _ in range(2)]
    server.kill()
    server.wait()
    for tab, symbol in zip(tabs, "o?", strict=True):
        tab.press("#drawing", symbol)
    texts = [drawn(tab) for tab in tabs]
    page = opened(browser, start(urlsplit(address).port)[1], "draw")
    assert drawn(page) == texts[1]
    page.click("#open")
    page.select_option("#choices", index=1)
    page.click("#open-dialog .main")
    wait_until(lambda: drawn(page) == texts[0], 10)

    for text, error in (("XX*&^é", "unknown symbol"), (LEVEL, "")):
        page.click("#paste")
        page.fill("#pasted", text)
        page.click("text=Use it")
        expect(page.locator("#error")).to_contain_text(error)
    wait_until(lambda: "tt" in drawn(page), 10)
    page.click("#generate")
    expect(page.locator("#name")).to_have_value(re.compile(r"G\d+"))
    page.click("#new")
    page.click("#play")
    page.keyboard.down("ArrowRight")
    while "You cleared it" not in page.inner_text("#play-note"):
        page.keyboard.press("x", delay=300)
        page.wait_for_timeout(300)
