"""What the pages say of each kind of input and result."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from helpers import normal, rings

import outvote
from outvote.checks.evidence import Shift, Trace
from outvote.report.study_page import _verdict
from outvote.wording.findings import Finding


def test_a_tie_names_no_cause_and_votes_are_explained(show, demo):
    page = show(demo)
    assert page.locator(".lead").inner_text().lower() == f"{demo.headline}."
    assert "Votes are the detectors" in page.locator("#rows").inner_text()


def test_nothing_is_red_without_outliers_and_one_is_singular(show):
    X = np.random.default_rng(0).uniform(size=(300, 3))
    page = show(outvote.scan(X))
    assert page.locator("#list .row").count() == 20
    assert page.locator(".flagged, .guilty, .finding, #map circle, path.odd").count() == 0
    X[7, 1] = 50
    text = show(outvote.scan(X)).locator("main").inner_text()
    assert "1 outlier in" in text
    assert not re.search(r"\b1 (listed )?(outlier|row|finding|vote)s", text)


def test_a_blamed_column_shows_however_wide_the_table(show):
    X = normal(300, 80).round(2)
    X[7, 79] = 44.5
    row = show(outvote.scan(X)).locator("#row-8")
    assert row.locator(".guilty b").first.inner_text() == "44.5"
    row.locator(".expand").click()
    assert "20 more columns" in row.inner_text()


def test_a_failed_batch_with_a_shift_and_a_trace(show, demo, monkeypatch):
    none, times = np.empty(0, int), np.arange(50.0)
    trace = Trace(
        times, np.sin(times) + 2 * (times == 9), np.full(50, -1.0), np.ones(50), times == 9, "load"
    )
    shift = Shift(["card", "cash"], [0.8, 0.2], [0.4, 0.6])
    findings = [
        Finding("gap", "gap", (), none, "load stops", trace=trace),
        Finding("shift", "shift", ("payment",), none, "more cash", fails=True, shift=shift),
    ]
    monkeypatch.setattr(type(demo), "findings", findings)
    page = show(demo)
    assert page.locator(".lead.failed").inner_text().startswith("The batch fails")
    first, second = page.locator(".finding").all()
    assert [each.locator(".badge").count() for each in (first, second)] == [1, 0]
    assert first.locator(".paired em").all_inner_texts() == ["80%", "40%", "20%", "60%"]
    second.locator("summary").click()
    assert second.locator(".band").is_visible()


@pytest.mark.parametrize(
    "rows", [np.ones((30, 2)), np.eye(1), np.array([[1e300], [-1e300], [0], [np.nan]])]
)
def test_degenerate_tables_still_draw(show, rows):
    drawings = show(outvote.scan(rows)).locator("svg").evaluate_all("a => a.map(s => s.innerHTML)")
    assert "nan" not in "".join(drawings)


def test_images_are_shown_marked_and_found(show, download):
    scan = outvote.scan(rings(120, odd=2), contamination=0.5)
    page, order = show(scan), np.argsort(-scan.scores) + 1
    first = page.locator(".finding .row").first
    assert [first.locator(f"img.{kind}").count() for kind in ("own", "errors", "near")] == [1, 1, 3]
    assert first.locator("img.own").evaluate("image => image.naturalWidth") == 128
    first.get_by_role("button", name="Real").click()
    (row,) = json.loads(download(page.locator(".download-marks").first)[1])["rows"]
    assert row == {"row": order[0], "mark": "real", "cells": {"image": str(order[0])}}
    page.get_by_role("searchbox").fill(f"image {order[55]}")
    assert "Flagged, but not listed" in page.locator("#status").inner_text()


def test_the_study(page, cli):
    np.savez("a.npz", X=normal(100, 3), y=np.arange(100) < 9)
    assert cli("study", "a.npz", "--method", "knn", "--report", "r.html").error is None
    page.goto(Path("r.html").resolve().as_uri())
    assert page.locator(".meter span").first.inner_text() in page.locator(".lead").inner_text()
    assert page.locator("svg").count() == 3
    page.get_by_role("button", name="AUROC").click()
    aurocs = page.locator("tbody td:nth-last-child(3)").all_inner_texts()
    assert len(aurocs) == 12
    assert aurocs == sorted(aurocs)


@pytest.mark.parametrize(
    ("influence", "verdict"),
    [
        ({"a": 0.3, "b": 0.1}, "a matters most, ahead of b"),
        ({"a": 0.3, "b": 0.29}, "a and b matter most, and about equally"),
        ({"seed": 0.5, "a": 0.3, "b": 0.1}, "ahead of b, but the seed alone matters more"),
        ({"a": 0.0}, "no hyperparameter changes the ranking"),
        ({"seed": 0.1}, "no hyperparameter was varied"),
    ],
)
def test_which_hyperparameter_matters_most(influence, verdict):
    assert _verdict(influence).endswith(verdict)
