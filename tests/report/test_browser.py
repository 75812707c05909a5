"""The reports, in a real browser."""

import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from helpers import normal, rings
from playwright.sync_api import sync_playwright

from outvote.cli.demo import orders

ATTACK = "</td></script><img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
        yield playwright.chromium.launch(executable_path=program, args=quiet)


@pytest.fixture
def report(browser, cli):
    """Runs a command and opens its report, which must fetch nothing and raise no error."""
    page, trouble = browser.new_page(offline=True), []
    page.on(
        "request",
        lambda request: request.url.startswith(("file:", "data:")) or trouble.append(request),
    )
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda what: trouble.append(str(what)))

    def open_report(*words):
        assert cli(*words, "--report", "report.html").error is None
        page.goto(Path("report.html").resolve().as_uri())
        return page

    yield open_report
    page.close()
    assert not trouble


def test_the_table_marks_sorts_and_searches(report):
    orders(2000, "2026-03", 0).write_csv("orders.csv")
    page = report("scan", "orders.csv")
    assert page.locator("#scores, #map, #agreement, #columns").count() == 4
    page.get_by_role("button", name="total").click()
    totals = [float(each) for each in page.locator("tbody td:nth-child(11)").all_inner_texts()]
    assert totals == sorted(totals) != sorted(totals, key=str)
    page.get_by_role("searchbox").fill("VOUCHER")
    assert page.locator("tbody tr:visible mark.guilty").all_inner_texts().count("voucher") == 2
    assert page.locator("tbody tr:visible").count() == 2
    assert page.locator("tbody tr:visible use").first.bounding_box()["width"] > 20


def test_cell_text_stays_text_and_unscored_columns_stay_out(report):
    table = {ATTACK: ["a"] * 499 + [ATTACK], "x": normal(500, 1)[:, 0], "secret": "hunter2"}
    pl.DataFrame(table).write_csv("<b>.csv")
    page = report("scan", "<b>.csv", "--ignore", "secret")
    assert page.locator("img").count() == 0
    assert ATTACK in page.locator("#rank-1").inner_text()
    assert page.locator("h1").inner_text() == "<b>.csv"
    assert "hunter2" not in page.content()


def test_its_size_is_bounded(cli):
    np.save("big.npy", np.random.default_rng(0).standard_cauchy((30_000, 60)))
    cli("scan", "big.npy", "--contamination", "0.02", "--report", "report.html")
    assert Path("report.html").stat().st_size < 600_000


@pytest.mark.parametrize(
    "rows", [np.ones((30, 2)), np.eye(1), np.array([[1e300], [-1e300], [0], [np.nan]])]
)
def test_degenerate_tables_still_draw(report, rows):
    np.save("a.npy", rows)
    assert "nan" not in report("scan", "a.npy").locator("#scores, #map").first.inner_html()


def test_the_gallery(report):
    np.save("images.npy", rings(100, odd=2))
    first = report("scan", "images.npy").locator("figure").first
    assert [first.locator(f"img.{kind}").count() for kind in ("own", "errors", "near")] == [1, 1, 3]
    assert first.locator("img.own").evaluate("image => image.naturalWidth") == 128


def test_the_study(report):
    np.savez("a.npz", X=normal(100, 3), y=np.arange(100) < 9)
    page = report("study", "a.npz", "--method", "knn")
    assert page.locator("svg").count() == 3
    assert page.locator("tbody tr").count() == 12
