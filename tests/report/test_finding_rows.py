"""Getting to a row in a report, and taking rows out of it."""

import re

import numpy as np
import polars as pl
import pytest
from helpers import normal
from shops import shop, with_cells

import outvote
from outvote.report.geometry import Axis, TimeAxis

ROWS = "#list .row:visible"


@pytest.fixture(scope="module")
def orders():
    table = shop(600).with_columns(order=pl.int_range(1001, 1601)).rename({"quantity": "row"})
    table = with_cells(table, city={161: "Müller"}, total={5: 100 * table["total"][5]})
    return outvote.scan(table.rename({"region": "reason"}), ids=["order"])


def shown(page):
    return page.locator(ROWS).evaluate_all("rows => rows.map(row => row.id)")


@pytest.mark.parametrize("query", ["#1162", "# 1162", "muller", "MÜLLER", "row #162"])
def test_a_search_takes_numbers_and_names_as_people_type_them(show, orders, query):
    page = show(orders)
    page.fill("#search", query)
    assert shown(page) == ["row-162"]


def test_back_keeps_the_search_and_the_order(show, orders):
    page = show(orders)
    page.select_option("#sort", label="price")
    page.click("#direction")
    page.fill("#search", "o")
    before = shown(page)
    page.locator("#scores a").last.click()
    assert shown(page) != before
    page.go_back()
    page.click("#toolbar a")
    page.goto("about:blank")
    for _ in range(2):
        page.go_back()
        assert (shown(page), page.input_value("#search")) == (before, "o")


def test_dots_are_reached_by_keys_and_by_a_finger(show, orders):
    page, order = show(orders), orders.oddest.positions + 1
    page.locator("#scores a").last.focus()
    for key in ("Tab", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    assert page.locator(".row:focus").get_attribute("id") == f"row-{order[1]}"
    page.set_viewport_size({"width": 390, "height": 720})
    (dot := page.locator("#map a").last).evaluate("dot => dot.scrollIntoView({block: 'center'})")
    box = dot.bounding_box()
    assert box["width"] > 11
    page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2 + 15)
    assert page.locator(".row:focus").get_attribute("id") == f"row-{order[0]}"


def test_outliers_are_exported_alone_under_distinct_names(show, download, orders):
    page = show(orders)
    page.check("#only-outliers")
    name, text = download(page.locator("#download-rows"))
    header, *lines = text.splitlines()
    assert (name, len(lines)) == ("outliers.csv", orders.flagged)
    assert header.startswith("row,order,city,input_reason,price,input_row,total,outlier_score")


def test_a_row_shows_one_expected_value_and_its_fix_follows_the_review(show, orders):
    page, right = show(orders), shop(600)["total"][5]
    numbers = re.findall(r"\d+\.\d+", page.locator("#row-6 .why p").first.inner_text())
    assert {float(each) for each in numbers} <= {right, round(100 * right, 2)}
    assert float(page.inner_text("#row-6 .fixed b")) == right
    page.fill(".fix textarea", "12.5")
    page.reload()
    assert page.inner_text("#row-6 .fixed b") == page.input_value(".fix textarea") == "12.5"
    page.click(".fix [value=refused]")
    assert not page.is_visible("#row-6 .fixed")


def test_an_estimate_gives_way_to_a_fix(show, demo):
    row, value, new = demo.fixes.filter(column="weight_kg")["row", "value", "new"].row(0)
    said = show(demo).inner_text(f"#row-{row + 1} .why")
    assert {*map(float, re.findall(r"\d+\.\d+", said))} == {float(value), float(new)}


def test_past_the_limit_every_red_bar_has_rows_and_exports_own_up(show, download):
    page = show(outvote.scan(normal(3000, 2), contamination=0.5))
    assert page.locator("#scores a .odd").count() > 5
    assert page.locator("#scores g .odd, #scores a .usual").count() == 0
    assert "--flagged FILE writes all 1,500 outliers" in page.inner_text("#export-note")
    assert download(page.locator("#download-rows"))[0] == "outliers-500-of-1500.csv"
    counts = "event => (dispatchEvent(new Event(event)), list.querySelectorAll('.row:not([hidden])').length)"  # noqa: E501
    assert [page.evaluate(counts, each) for each in ("beforeprint", "afterprint")] == [500, 30]


def test_axes_label_each_tick_apart_and_years_as_years():
    labels = [label for _, label in Axis([101_324.2, 101_326.1], 190, 24).ticks()]
    assert labels == ["101,324.5", "101,325", "101,325.5", "101,326"]
    labels = [label for _, label in Axis([1.000008, 1.000022], 190, 24).ticks()]
    assert labels == ["1.00001", "1.000015", "1.00002"]
    seconds = np.array(["1970-01-01", "2019-06-01"], "M8[s]").astype(float)
    labels = [label for _, label in TimeAxis(seconds, 14, 386, unit=1000).ticks()]
    assert labels == ["1970", "1980", "1990", "2000", "2010"]
