"""Reading, marking, searching and exporting a report, as its user would."""

import csv
import io
import json
import shutil
import subprocess

import numpy as np
import polars as pl
import pytest
from helpers import normal

import outvote

ROWS = "#list .row:visible"


def numbers(page):
    ids = page.locator(ROWS).evaluate_all("rows => rows.map(row => row.id)")
    return [int(each.removeprefix("row-")) for each in ids]


def search(page, query):
    page.get_by_role("searchbox").fill(query)
    return page.locator("#status output").inner_text()


def test_a_review_on_a_laptop_and_a_phone(show, demo):
    page = show(demo)
    first = page.locator(".finding .row").first.bounding_box()
    assert first["y"] + first["height"] < 720
    page.keyboard.press("Tab")
    page.keyboard.type("VOUCHER")
    assert page.locator(f"{ROWS} .guilty b").all_inner_texts() == ["voucher"] * 2
    page.locator(".finding:visible summary").press("Enter")
    assert "card" in page.locator(".finding:visible figure").inner_text()
    page.locator(".finding:visible .row [value=real]").first.press("Space")
    page.reload()
    assert page.locator("#list [aria-pressed=true]").count() == 1

    search(page, "")
    page.set_viewport_size({"width": 390, "height": 720})
    parts = page.locator("#list .flagged :is(.who, .why p, .guilty, .marks)")
    boxes = parts.evaluate_all("parts => parts.map(part => part.getBoundingClientRect().toJSON())")
    assert len(boxes) >= 4 * demo.flagged
    assert all(0 <= box["left"] < box["right"] <= 390 for box in boxes)
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_every_finding_opens_to_its_rows_and_a_plot(show, demo):
    items = show(demo).locator(".finding").all()
    for item in items[1:]:
        item.locator("summary").click()
    for item, finding in zip(items, demo.findings, strict=True):
        assert item.locator(".text").inner_text() == finding.text
        assert item.locator(".row:visible").count() == min(len(finding.rows), 5)
        assert item.locator("figure :is(.marked, .meter.odd)").count()


def test_marks_download_and_clear(show, download, demo, march):
    page, finding, row = show(demo), demo.findings[0], int(demo.oddest.positions[0])
    page.locator(".finding > .marks [value=fine]").first.click()
    for place, mark in [(0, "fine"), (0, "real"), (1, "real"), (1, "real")]:
        page.locator(f"#list [value={mark}]").nth(place).click()
    name, text = download(page.locator(".download-marks").first)
    cells = march.drop("order").cast(pl.String).row(row, named=True)
    told = {"text": finding.text, "weight": finding.weight, "count": len(finding.rows)}
    assert name == "marks.json"
    assert json.loads(text) == {
        "format": "outvote-marks",
        "version": 1,
        "input": demo.source.name,
        "columns": [*cells],
        "findings": [{"id": finding.id, "mark": "fine", **told}],
        "rows": [{"row": row + 1, "mark": "real", "cells": cells}],
        "fixes": [],
    }
    assert show(outvote.scan(march[:300])).locator("[aria-pressed=true]").count() == 0
    show(demo).locator("#clear-marks").click()
    assert page.locator("#mark-count").inner_text() == "2 marks"
    page.locator("#clear-marks").click()
    assert page.locator("[aria-pressed=true]").count() == 0


def test_marks_work_in_a_notebook_which_refuses_storage(page, download, demo):
    page.set_content(demo._repr_html_())
    frame = page.frame_locator("iframe")
    frame.locator(".finding [value=real]").first.click()
    assert frame.locator("#not-kept").is_visible()
    assert len(json.loads(download(frame.locator(".download-marks").first)[1])["rows"]) == 1


def test_bars_and_dots_lead_to_their_rows(show, demo):
    page = show(demo)
    page.locator("#scores a").last.click()
    assert demo.scores.argmax() + 1 in numbers(page)
    assert len(numbers(page)) < demo.flagged
    assert "ordinary rows" in page.locator("#scores g").first.get_attribute("aria-label")
    assert "none of them matches" in search(page, "no such text")
    page.locator("#map a").last.click()
    assert page.locator(".row:focus").get_attribute("id") == f"row-{demo.scores.argmax() + 1}"
    assert search(page, f"row {demo.scores.argmin() + 1}").endswith("was not flagged.")


def test_amounts_and_dates_sort_by_value_and_long_names_stay_whole(show):
    rng = np.random.default_rng(0)
    amounts, days = rng.lognormal(7, 1, 300).round(2), rng.permutation(300)
    dates = pl.Series(np.datetime64("2026-01-01") + days).dt.strftime("%d/%m/%Y")
    names = [f"{'archive/' * 12}file-{n:03}.txt" for n in range(300)]
    table = pl.DataFrame({"name": names, "paid": [f"${n:,.2f}" for n in amounts], "day": dates})
    page = show(outvote.scan(table))
    for column, values in [("paid", amounts), ("day", days)]:
        page.get_by_label("Sort by").select_option(label=column)
        assert (np.diff(values[np.array(numbers(page)) - 1]) >= 0).all()
    page.locator("#direction").click()
    shown = numbers(page)
    assert (np.diff(days[np.array(shown) - 1]) < 0).all()
    search(page, names[shown[0] - 1])
    assert page.locator(f"{ROWS} .who b").all_inner_texts() == [names[shown[0] - 1]]


def test_exported_and_copied_rows_agree_with_the_output(show, download, demo, tmp_path):
    demo.write(tmp_path / "out.csv")
    page, ranks = show(demo), pl.read_csv(tmp_path / "out.csv")["outlier_rank"]
    rows = pl.read_csv(download(page.locator("#download-rows"))[1].encode())
    shown = [*map(int, page.locator("#list .rank").all_inner_texts())]
    assert shown == rows["outlier_rank"].to_list() == ranks[rows["row"] - 1].to_list()
    assert len(set(shown)) < len(shown)

    def pasted():
        page.evaluate("document.body.append(document.createElement('textarea'))")
        page.locator("textarea").last.press("ControlOrMeta+V")
        text = page.locator("textarea").last.input_value()
        return pl.read_csv(text.encode(), separator="\t")["row"].to_list()

    page.locator("#copy-rows").click()
    assert pasted() == rows["row"].to_list()
    page.locator("#rows h2").click()
    page.evaluate("getSelection().setBaseAndExtent(list.children[0], 0, list.children[1], 4)")
    page.keyboard.press("ControlOrMeta+C")
    assert pasted() == rows["row"].to_list()[:2]


def test_text_stays_text_and_ignored_columns_stay_out(show, download):
    text = "=1+1</script><!--<img src=x onerror=alert(1)>"
    table = pl.DataFrame({text: ["a"] * 499 + [text], "x": normal(500, 1)[:, 0], "pin": "hunter2"})
    page = show(outvote.scan(table, columns={"pin": "ignore"}))
    page.locator("#row-500 .expand").click()
    assert page.locator("img").count() == 0
    assert page.locator("#row-500 .all-cells b").first.inner_text() == text
    assert "hunter2" not in page.content()
    lines = [*csv.reader(io.StringIO(download(page.locator("#download-rows"))[1]))]
    assert lines[0][1] == lines[1][1] == f"'{text}"
    assert not any(cell.startswith("=") for line in lines for cell in line)


def test_a_page_is_bounded_and_owns_up_to_what_it_leaves_out(show, tmp_path):
    scan = outvote.scan(normal(12_000, 3), contamination=0.5)
    page, order = show(scan), np.argsort(-scan.scores, kind="stable") + 1
    assert (tmp_path / "report.html").stat().st_size < 1_200_000
    assert "lists 500 of the 6,000 outliers" in page.locator("#rows > p").first.inner_text()
    page.locator("#more button").click()
    listed = numbers(page)
    assert len(listed) == 500
    further = [number for number in order[:6000] if number not in listed]
    told = search(page, f"row {further[0]}")
    assert f"Flagged, but not listed on this page: row {further[0]}" in told
    assert "may be an outlier" in search(page, f"row {further[-1]}")
    assert "leaves out 5,500 outliers" in search(page, "no such text")


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="no pdftotext")
def test_a4_has_every_finding_and_column(show, demo, march, tmp_path):
    page = show(demo)
    page.pdf(path=tmp_path / "a.pdf", format="A4")
    text = subprocess.check_output(["pdftotext", "-raw", tmp_path / "a.pdf", "-"], text=True)
    printed = "".join(text.split())
    cells = march.cast(pl.String).row(int(demo.oddest.positions[0]), named=True)
    wanted = [each.text for each in demo.findings] + [n + (c or "blank") for n, c in cells.items()]
    assert [each for each in wanted if "".join(each.split()) not in printed] == []
    assert page.locator("details[open]").count() == 1
    page.emulate_media(media="print")
    ink = page.locator("#list .score").first.evaluate("score => getComputedStyle(score).color")
    assert ink == "rgb(185, 52, 24)"


def test_downloaded_marks_teach_the_next_scan(show, download, demo, march, tmp_path):
    page, accepted = show(demo), demo.findings[1]
    page.evaluate("localStorage.clear()")
    page.locator(".finding > .marks [value=fine]").nth(1).click()
    page.locator("#list [value=fine]").first.click()
    (tmp_path / "marks.json").write_text(download(page.locator(".download-marks").first)[1])
    again = outvote.scan(march, feedback=tmp_path / "marks.json")
    assert accepted.id not in [each.id for each in again.findings]
    assert not again.flags[[demo.oddest.positions[0], *accepted.rows]].any()
    assert again.flagged > demo.flagged / 2
