"""Whole reviews in Chromium and in a stock Firefox.

Playwright cannot drive a stock Firefox, so this speaks its own Marionette.
"""

import json
import socket
import subprocess
import time

import numpy as np
import polars as pl
import pytest
from shops import shop, with_cells

import outvote

TAB = "\ue004"
LAYOUT = """
  const parts = document.querySelectorAll("#list .flagged :is(.who, .why p, .guilty, .marks)");
  const edges = [...parts].map((part) => part.getBoundingClientRect().right);
  return [innerWidth, Math.max(document.documentElement.scrollWidth, ...edges)];
"""


def written(path):
    for _ in range(1200):
        if path.exists() and (text := path.read_text("utf-8")):
            return text
        time.sleep(0.05)
    raise TimeoutError(path)


class Firefox:
    def __init__(self, stream, downloads):
        self._stream, self._downloads = stream, downloads
        self._receive()
        self.send("NewSession")

    def send(self, command, **parameters):
        message = json.dumps([0, 0, f"WebDriver:{command}", parameters]).encode()
        self._stream.write(b"%d:%b" % (len(message), message))
        self._stream.flush()
        _, _, error, result = self._receive()
        assert error is None
        return result.get("value", result) if isinstance(result, dict) else result

    def find(self, selector):
        found = self.send("FindElements", using="css selector", value=selector)
        return [key for each in found for key in each.values()]

    def click(self, selector):
        self.send("ElementClick", id=self.find(selector)[0])

    def open(self, path):
        self.send("Navigate", url=path.as_uri())

    def count(self, selector):
        return len(self.find(selector))

    def fill(self, selector, text):
        self.send("ElementClear", id=(box := self.find(selector)[0]))
        self.send("ElementSendKeys", id=box, text=text)

    def marks(self):
        self.click("#feedback .download-marks")
        text = written(path := self._downloads / "marks.json")
        path.unlink()
        return text

    def _receive(self):
        length = b"".join(iter(lambda: self._stream.read(1).strip(b":"), b""))
        return json.loads(self._stream.read(int(length)))


class Chromium:
    def __init__(self, page, download):
        self._page, self._download = page, download
        self.click, self.fill = page.click, page.fill

    def open(self, path):
        self._page.goto(path.as_uri())

    def count(self, selector):
        return self._page.locator(selector).count()

    def marks(self):
        return self._download(self._page.locator("#feedback .download-marks"))[1]


@pytest.fixture(params=["chromium", "firefox"])
def browser(request):
    if request.param == "firefox":
        return request.getfixturevalue("firefox")
    return Chromium(*map(request.getfixturevalue, ("page", "download")))


@pytest.fixture
def review(browser, tmp_path):
    """Opens a scan's report, and gives a function that downloads its marks."""

    def review(scan):
        scan.report(page := tmp_path / f"{len([*tmp_path.glob('*.html')])}.html")
        browser.open(page)

        def download():
            page.with_suffix(".json").write_text(browser.marks(), "utf-8")
            return page.with_suffix(".json")

        return download

    return review


def mark(browser, scan, name, word):
    place = [each.id for each in scan.findings].index(name)
    browser.click(f"#finding-{place + 1} > .marks [value={word}]")


@pytest.fixture(scope="module")
def firefox(installed, tmp_path_factory):
    program, tmp_path = installed("firefox-esr", "firefox"), tmp_path_factory.mktemp("firefox")
    (profile := tmp_path / "profile").mkdir()
    settings = {
        "marionette.port": 0,
        "browser.download.folderList": 2,
        "browser.download.dir": str(tmp_path),
    }
    lines = (f'user_pref("{name}", {json.dumps(value)});' for name, value in settings.items())
    (profile / "user.js").write_text("\n".join(lines))
    with subprocess.Popen([program, "--headless", "--marionette", "--profile", profile]) as process:
        try:
            address = "127.0.0.1", int(written(profile / "MarionetteActivePort"))
            with socket.create_connection(address, 60) as link, link.makefile("rwb") as stream:
                yield Firefox(stream, tmp_path)
        finally:
            process.terminate()


def test_a_review(firefox, demo, tmp_path):
    demo.report(tmp_path / "report.html")
    firefox.send("Navigate", url=(tmp_path / "report.html").as_uri())
    keys = [{"type": way, "value": key} for key in f"{TAB}voucher" for way in ("keyDown", "keyUp")]
    firefox.send("PerformActions", actions=[{"type": "key", "id": "keys", "actions": keys}])
    assert len(firefox.find("#list .row:not([hidden])")) == 2
    firefox.click(".finding:not([hidden]) summary")
    firefox.click(".finding:not([hidden]) .row [value=real]")
    firefox.send("Refresh")
    (row,) = json.loads(firefox.marks())["rows"]
    assert (row["mark"], row["cells"]["payment"]) == ("real", "voucher")

    (tmp_path / "phone.html").write_text('<iframe src="report.html" width="390"></iframe>')
    firefox.send("Navigate", url=(tmp_path / "phone.html").as_uri())
    firefox.send("SwitchToFrame", id=0)
    width, right = firefox.send("ExecuteScript", script=LAYOUT, args=[])
    assert right <= width == 390


def test_a_tables_marks_last_through_two_more_scans(browser, review):
    table = with_cells(
        shop(300).drop("quantity"), city={7: "birmingam"}, price={9: -999}, total={11: 87_654.32}
    )
    first = outvote.scan(table)
    download = review(first)
    mark(browser, first, next(f.id for f in first.findings if 11 in f.rows), "fine")
    browser.click("#row-10 > .marks [value=real]")
    browser.fill(".fix textarea", "Birmingham (UK)")

    second = outvote.scan(table, feedback=download())
    assert not second.flags[11] and second.fixes["new"].to_list() == ["Birmingham (UK)", None]
    download = review(second)
    assert browser.count("#row-10 [value=real][aria-pressed=true]") == 1
    assert browser.count(":is(#earlier, #fixes) [aria-pressed=true]") == 2
    browser.click(".fix[data-place='1'] [value=refused]")

    week = with_cells(shop(150, 1), city={2: "birmingam"}, price={3: -999})
    third = outvote.score(first.model, week, feedback=(marks := download()))
    assert third.fixes["row", "new"].rows() == [(2, "Birmingham (UK)")]
    assert not outvote.score(first.model, table, feedback=marks).flags[11]
    kept = json.loads(marks.read_text())
    assert [len(kept[part]) for part in ("findings", "rows", "fixes")] == [1, 1, 2]


def test_a_series_marks_last_through_two_more_scans(browser, review):
    hours, noise = np.arange(600), np.random.default_rng(0).normal(0, 0.3, (2, 600))
    temp, load = (20 + 3 * np.sin(hours / 24 * 2 * np.pi) + noise).round(2)
    temp[200], load[400] = 45, -5
    times = np.datetime64("2026-03-01", "ms") + hours * 3_600_000
    table = pl.DataFrame({"time": times, "temp": temp, "load": load})
    scan = outvote.scan(table)
    for row in (200, 400):
        assert scan.flags[row]
        download = review(scan)
        mark(browser, scan, next(f.id for f in scan.findings if row in f.rows), "fine")
        scan = outvote.scan(table, feedback=download())
    assert not scan.flags[[200, 400]].any()


def test_a_failed_batchs_marks_last_through_two_more_scans(browser, review):
    model = outvote.scan(shop(300).drop("total")).model
    batch = shop(200, 1).with_columns(pl.col("price") * 100, quantity=None)
    scan = outvote.score(model, batch)
    for name in ("batch:scale:price", "batch:blanks:quantity"):
        assert not scan.passed
        download = review(scan)
        mark(browser, scan, name, "fine")
        scan = outvote.score(model, batch, feedback=download())
    assert scan.passed

    download = review(scan)
    browser.click("#earlier [aria-pressed=true]")
    again = outvote.score(model, batch, feedback=download())
    assert [each.id for each in again.findings if each.fails] == ["batch:scale:price"]
