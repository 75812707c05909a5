"""Generated tables, taken through every feature in combination."""

import json

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import outvote
from outvote.checks.cells.measures import values
from outvote.core.faults import InternalError
from outvote.io import streams, tables

ODD = {
    "amount": ["-999", "1e30", "tbc", "", "inf", "0"],
    "when": ["1026-03-04 10:00", "9999-12-31 00:00", "soon", ""],
    "kind": ["bokos", "", "?", "=1+1", "<b>"],
    "order": ["X", "", "A-00001"],
    "code": ["12", "abc"],
}


def generated(rng, rows, start=0):
    """Some of a few kinds of column, with odd cells and a repeated row."""
    hour, site = start + np.arange(rows) // 3, np.arange(rows) % 3
    amount = (20 * (1 + site) + 4 * np.sin(hour / 4) + rng.normal(size=rows)).round(2)
    table = pl.DataFrame(
        {
            "when": (np.datetime64("2026-03-01T00:00") + 60 * hour).astype(str),
            "site": np.array(["north", "south", "coast"])[site],
            "amount": amount,
            "fee": (amount / 10).round(2),
            "kind": rng.choice(["books", "audio", "games"], rows, p=[0.7, 0.25, 0.05]),
            "order": [f"A-{3 * start + each:05}" for each in rng.permutation(rows)],
            "code": np.array(["00731", "00215", "00908"])[site],
        }
    ).cast(pl.String)
    for name in rng.choice([*ODD], 5).tolist():
        table[int(rng.integers(rows)), name] = str(rng.choice(ODD[name]))
    table[rows // 2, "amount"] = "400"
    return pl.concat([table, table[7:8]])


def marks_on(scan, table, path):
    """The first finding is fine, but its last row is real. The last flagged row is fine."""
    first, flagged = scan.findings[0], np.flatnonzero(scan.flags).tolist()
    rows = {flagged[-1]: "fine"} | dict.fromkeys(first.rows[-1:].tolist(), "real")
    columns = [each.name for each in scan.model.columns_ if each.kind != "ignore"]
    marks = {"format": "outvote-marks", "version": 1, "input": "a", "columns": columns}
    marks["findings"] = [
        {"id": first.id, "mark": "fine", "weight": first.weight, "count": len(first.rows)}
    ]
    marks["rows"] = [
        {"row": row + 1, "mark": mark, "cells": table.row(row, named=True)}
        for row, mark in rows.items()
    ]
    path.write_text(json.dumps(marks))
    return rows


def check(scan, folder):
    """Every flagged row is in a finding, and every output can be written."""
    told = {row for finding in scan.findings for row in finding.rows.tolist()}
    assert set(np.flatnonzero(scan.flags).tolist()) <= told
    assert np.isfinite(scan.scores).all()
    assert scan.cells["probability"].is_between(0.5, 1).all()
    assert not any(" nan" in each.text for each in scan.findings)
    scan.report(folder / "report.html")
    scan.write(folder / "scored.csv")
    scan.write_cells(folder / "cells.parquet")
    written = pl.read_csv(folder / "scored.csv", infer_schema=False)
    assert written["is_outlier"].str.to_lowercase().is_in(["true", "1"]).to_list() == [*scan.flags]
    json.dumps(scan.summary(), allow_nan=False)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("in_parts", [False, True])
@pytest.mark.parametrize("contamination", ["auto", 0.03])
@pytest.mark.parametrize("series", [{}, {"entity": None, "sequence": None}], ids=["series", "rows"])
@pytest.mark.parametrize("seed", range(3))
def test_features_hold_together(seed, series, contamination, in_parts, tmp_path, monkeypatch):
    rng = np.random.default_rng([seed, len(series), in_parts, contamination == "auto"])
    rows = int(rng.integers(150, 700))
    table, later = generated(rng, rows), generated(rng, 90, rows // 3 + 1)
    kept = [name for name in table.columns if name == "amount" or rng.random() < 0.8]
    table[kept].write_csv(source := tmp_path / "a.csv")
    if in_parts:
        monkeypatch.setattr(tables, "_MEMORY_CELLS", 100)
        monkeypatch.setattr(tables, "_LEAST_SAMPLE", rows * 3 // 4)
        monkeypatch.setattr(streams, "_BLOCK", 2**12)
    options = {"contamination": contamination, **series}
    check(scan := outvote.scan(source, save=tmp_path / "model", **options), tmp_path)
    assert scan.flags[rows // 2] and ("uniform sample" in str(scan.notes)) == in_parts

    loaded = outvote.load(tmp_path / "model")
    assert_allclose(loaded.outlier_score(later[kept]), scan.model.outlier_score(later[kept]))
    check(scored := outvote.score(loaded, later[kept]), tmp_path)
    assert scored.flags.tolist() == outvote.score(scan.model, later[kept]).flags.tolist()

    marked = marks_on(scan, table[kept], tmp_path / "marks.json")
    check(again := outvote.scan(source, feedback=tmp_path / "marks.json", **options), tmp_path)
    assert {row: "real" if again.flags[row] else "fine" for row in marked} == marked


def test_a_bug_is_owned_and_names_its_check_and_column(monkeypatch):
    monkeypatch.setattr(values, "_shape_of", lambda numeric: int(np.nan))
    with pytest.raises(InternalError, match=r"'values' of column 'amount'.*bug in outvote"):
        outvote.scan(pl.DataFrame({"amount": np.random.default_rng(0).normal(size=50)}))
