"""A real browser, in which a report must fetch nothing and raise no error."""

import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

import outvote
from outvote.cli.demo import orders

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


@pytest.fixture(scope="session")
def installed():
    """Finds a browser by any of its names. CI must have it."""

    def find(*names):
        if not (program := next(filter(None, map(shutil.which, names)), None)):
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{names[0]} is not installed")
        return program

    return find


@pytest.fixture(scope="module")
def chromium(installed):
    program = installed("chromium", "google-chrome")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture
def page(chromium):
    page, trouble = chromium.new_page(offline=True), []
    page.on("request", lambda r: r.url.startswith(("file:", "data:", "blob:")) or trouble.append(r))
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda what: trouble.append(str(what)))
    yield page
    page.close()
    assert not trouble


@pytest.fixture
def show(page, tmp_path):
    def show(scan):
        scan.report(tmp_path / "report.html")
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
