"""Real browsers, in which a report must fetch nothing and raise no error."""

import shutil

import pytest
from playwright.sync_api import sync_playwright

import outvote
from outvote.cli.demo import orders

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
# A stock Firefox, driven over WebDriver BiDi, cannot emulate these.
UNEMULATED = dict.fromkeys(["color_scheme", "reduced_motion", "forced_colors", "contrast"], "null")


def installed(*names):
    return next(filter(None, map(shutil.which, names)), None) or pytest.skip(f"no {names[0]}")


@pytest.fixture(scope="module")
def playwright():
    with sync_playwright() as driver:
        yield driver


@pytest.fixture(scope="module")
def chromium(playwright):
    program = installed("chromium", "google-chrome")
    return playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture(scope="module")
def firefox(playwright):
    program = installed("firefox-esr", "firefox")
    return playwright.firefox.launch(channel="moz-firefox", executable_path=program)


@pytest.fixture
def page(request):
    """In Chromium, unless a test's parameter names the other browser."""
    name, trouble = getattr(request, "param", "chromium"), []
    options = UNEMULATED if name == "firefox" else {"offline": True}
    page = request.getfixturevalue(name).new_page(**options)
    page.set_default_timeout(15_000)
    page.on("request", lambda r: r.url.startswith(("file:", "data:", "blob:")) or trouble.append(r))
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda what: trouble.append(str(what)))
    yield page
    page.close()
    assert not trouble


@pytest.fixture
def show(page, tmp_path):
    def show(scan, width=1280):
        scan.report(tmp_path / "report.html")
        page.set_viewport_size({"width": width, "height": 720})
        page.goto((tmp_path / "report.html").as_uri())
        return page

    return show


@pytest.fixture
def download(page):
    def download(button):
        with page.expect_download() as started:
            button.click()
        return started.value.suggested_filename, started.value.path().read_text("utf-8-sig")

    return download


@pytest.fixture(scope="session")
def march():
    return orders(2000, "2026-03", 0)


@pytest.fixture(scope="session")
def demo(march):
    return outvote.scan(march)
