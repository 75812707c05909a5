"""A review in a stock Firefox. Playwright cannot drive one, so this speaks its own Marionette."""

import json
import shutil
import socket
import subprocess
import time

import pytest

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
    def __init__(self, stream):
        self._stream = stream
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

    def _receive(self):
        length = b"".join(iter(lambda: self._stream.read(1).strip(b":"), b""))
        return json.loads(self._stream.read(int(length)))


@pytest.fixture
def firefox(tmp_path):
    if not (program := shutil.which("firefox-esr") or shutil.which("firefox")):
        pytest.skip("Firefox is not installed")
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
                yield Firefox(stream)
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
    firefox.click(".download-marks")
    (row,) = json.loads(written(tmp_path / "marks.json"))["rows"]
    assert (row["mark"], row["cells"]["payment"]) == ("real", "voucher")

    (tmp_path / "phone.html").write_text('<iframe src="report.html" width="390"></iframe>')
    firefox.send("Navigate", url=(tmp_path / "phone.html").as_uri())
    firefox.send("SwitchToFrame", id=0)
    width, right = firefox.send("ExecuteScript", script=LAYOUT, args=[])
    assert right <= width == 390
