"""Files of marks, as `scan` and `score` take them."""

import json

import numpy as np
import polars as pl
import pytest
from helpers import normal, released, rings, with_far_row
from numpy.testing import assert_array_equal
from PIL import Image

import outvote
from outvote.cli.demo import orders

MARCH, APRIL = orders(2000, "2026-03", 0), orders(2000, "2026-04", 1)
AGE = "extreme:customer_age:above"


@pytest.fixture(scope="module")
def scan():
    return outvote.scan(MARCH)


@pytest.fixture
def mark(tmp_path):
    """Writes what a report of the scan would."""

    def write(scan, findings=(), rows=(), name="marks.json", **changes):
        columns = [each.name for each in scan.model.columns_ if each.kind != "ignore"]
        table = pl.concat(scan.source.parts()).select(columns or pl.first()).cast(pl.String)
        marks = {"format": "outvote-marks", "version": 1, "input": scan.source.name}
        marks["columns"] = columns
        marks["findings"] = [
            {"id": f.id, "mark": own, "text": f.text, "weight": f.weight, "count": len(f.rows)}
            for f in scan.findings
            if (own := dict(findings).get(f.id))
        ]
        marks["rows"] = [
            {"row": int(row) + 1, "mark": own, "cells": table.row(int(row), named=True)}
            for row, own in dict(rows).items()
        ]
        (tmp_path / name).write_text(json.dumps(marks | changes))
        return tmp_path / name

    return write


def found(scan):
    """Each finding's rows, which must be just the flagged ones."""
    rows = {each.id: each.rows.tolist() for each in scan.findings}
    assert {row for own in rows.values() for row in own} == set(np.flatnonzero(scan.flags))
    assert_array_equal(scan.flags, scan.scores > scan.model.threshold_)
    return rows


def but(scan, name):
    return {key: rows for key, rows in found(scan).items() if key != name}


@pytest.mark.parametrize("marked", ["finding", "row"])
def test_what_is_fine_stays_so_in_the_saved_model(scan, mark, cli, marked):
    what = (
        {"findings": {AGE: "fine"}}
        if marked == "finding"
        else {"rows": {found(scan)[AGE][0]: "fine"}}
    )
    MARCH.write_csv("march.csv")
    said = cli(
        "scan", "march.csv", "--feedback", mark(scan, **what), "--save", "m.outvote", "--json"
    )
    assert {each["id"] for each in json.loads(said.out)["findings"]} == set(but(scan, AGE))
    later = outvote.score("m.outvote", APRIL)
    assert found(later) == but(outvote.score(scan.model, APRIL), AGE)
    assert "customer_age" not in later.cells["column"]
    worse = APRIL.with_columns(pl.col("customer_age").replace(199, 19900))
    assert AGE in found(outvote.score("m.outvote", worse))


def test_a_fine_finding_returns_in_far_more_rows(scan, mark):
    many = pl.when(pl.int_range(pl.len()) < 30).then(199).otherwise("customer_age")
    later = outvote.score(
        scan.model, APRIL.with_columns(customer_age=many), feedback=mark(scan, {AGE: "fine"})
    )
    assert "much worse now" in next(each.text for each in later.findings if each.id == AGE)
    assert "accepted" not in scan.model.memory_ and scan.model.feedback_ is None


def test_a_row_stays_flagged_for_its_other_finding(scan, mark):
    row = found(scan)[AGE][0]
    table = MARCH.with_columns(MARCH["payment"].clone().scatter(row, "voucher"))
    later = outvote.score(scan.model, table, feedback=mark(scan, {AGE: "fine"}))
    assert later.flags[found(scan)[AGE]].tolist() == [True, False]
    assert later.cells.filter(row=row)["column"].to_list() == ["payment"]
    assert any(note.startswith("left out, as it was marked fine") for note in later.notes)


def test_a_surveys_findings_and_rows_can_be_fine(mark):
    table = pl.concat([MARCH, MARCH[:3]])
    first = outvote.scan(table)
    again = outvote.scan(table, feedback=mark(first, {"duplicate": "fine"}))
    assert found(again) == but(first, "duplicate")
    again = outvote.scan(table, feedback=mark(first, rows={0: "fine"}))
    assert found(again)["duplicate"] == [1, 2, 2001, 2002]


def test_an_accepted_change_passes_the_gate(scan, mark):
    table = APRIL.with_columns(pl.col("weight_kg") * 1000)
    first = outvote.score(scan.model, table)
    marks = mark(first, {each.id: "fine" for each in first.findings if each.fails})
    assert not first.passed and outvote.score(scan.model, table, feedback=marks).passed


def test_real_findings_lead_and_later_files_overrule(scan, mark):
    last = scan.findings[-1]
    files = mark(scan, {last.id: "fine"}), mark(scan, {last.id: "real"}, name="later.json")
    again = outvote.score(scan.model, MARCH, feedback=files)
    assert again.findings[0].id == last.id and again.findings[0].weight == pytest.approx(
        last.weight
    )
    assert last.id not in found(outvote.score(scan.model, MARCH, feedback=files[::-1]))


def test_marks_add_to_a_saved_models_own(scan, mark):
    taught = outvote.scan(MARCH, feedback=mark(scan, rows={found(scan)[AGE][0]: "fine"})).model
    again = outvote.score(taught, MARCH, feedback=mark(scan, rows={0: "real"}))
    assert again.flags[0] and AGE not in found(again)
    assert any("marked real" in each.text for each in again.findings)


def test_arrays_wrapped_detectors_and_released_models_take_marks(mark):
    X, folder = with_far_row(normal(300, 3)), released(1)
    cases = [(outvote.Detector().fit(X), X), (outvote.KNN().fit(X), X)]
    for model, source in [*cases, (folder / "orders.outvote", folder / "orders.csv")]:
        first = outvote.score(model, source)
        row = first.scores.argmax()
        again = outvote.score(model, source, feedback=mark(first, rows={row: "fine"}))
        assert first.flags[row] and not again.flags[row]


def test_images_are_found_by_their_paths(mark, tmp_path):
    (folder := tmp_path / "photos").mkdir()
    for index, pixels in enumerate(rings(60, odd=1)):
        Image.fromarray(pixels).save(folder / f"{index:02}.png")
    first = outvote.scan(folder)
    marks = mark(first, rows={59: "fine", 0: "fine"})
    (folder / "00.png").unlink()
    again = outvote.scan(folder, feedback=marks)
    assert first.flags[-1] and not again.flags[-1]
    assert "this input lacks 1 image marked in marks.json" in again.notes
    with pytest.raises(ValueError, match="for other data"):
        outvote.scan(rings(60, odd=1), feedback=marks)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"format": "geojson"}, "not a marks file"),
        ({"version": 2}, "version 2"),
        ({"columns": ["colour"], "rows": []}, "for other data .* no column named 'colour'"),
        ({"columns": ["price"]}, "for other data .* no column named 'placed'"),
        ({"findings": None}, "damaged: 'findings' must be a list"),
        (
            {"findings": [{"id": "a", "mark": "fine", "weight": np.nan}]},
            "'weight' must be a number",
        ),
        ({"findings": [{"id": "a", "mark": "ok", "weight": 1}]}, "'real' or 'fine', not 'ok'"),
        ({"rows": [{"row": 3, "mark": "fine", "cells": {}}]}, "row 3 has no cell for 'placed'"),
        ({"rows": [3]}, "'row' is missing"),
    ],
)
def test_a_wrong_file_is_named_with_the_cause(scan, mark, changes, cause):
    path = mark(scan, rows={0: "fine"})
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))
    with pytest.raises(ValueError, match=f"^[^\n]*marks.json: [^\n]*{cause}[^\n]*$"):
        outvote.score(scan.model, APRIL, feedback=path)


def test_the_command_line_reports_a_cut_or_missing_file_and_never_overwrites_one(scan, mark, cli):
    MARCH.write_csv("march.csv")
    text = (path := mark(scan)).read_text()
    assert cli("scan", "march.csv", "--feedback", path, "--report", path).error
    assert path.read_text() == text
    path.write_text(text[:50])
    assert (
        "marks.json: this is not a marks file, or it is damaged"
        in cli("scan", "march.csv", "--feedback", path).error
    )
    assert "gone.json: No such file" in cli("scan", "march.csv", "--feedback", "gone.json").error
