"""Fixes: what is sure, what is left alone, and the files that are written."""

import json

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal
from shops import REGIONS, shop, with_cells

import outvote
from outvote.scanning.fixes.notation import Notation

CLEAN = shop(800).with_columns(country=pl.lit("Britain"))
CLEAN = CLEAN.with_columns(tip=np.random.default_rng(1).uniform(1, 9, 800).round(2))
CLEAN = CLEAN.with_columns(paid=(pl.col("total") + pl.col("tip")).round(2))
WEIGHTS = np.random.default_rng(2).lognormal(1, 0.2, 800).round(2)
CLEAN = CLEAN.with_columns(weight=WEIGHTS, line=pl.int_range(1, 801))
LONDON, GLASGOW = (CLEAN["city"].eq(each).arg_true().to_list() for each in ("london", "glasgow"))
DIRTY = with_cells(
    CLEAN,
    city={LONDON[0]: "lodnon", GLASGOW[0]: "glas-gow"},
    region={LONDON[1]: "scotland"},
    weight={100: round(100 * CLEAN["weight"][100], 2), 101: -999, 102: 987.65},
    price={106: 987.65},
    line={107: 90_000},
    paid={103: 7777.77},
    country={104: "test", 105: "France"},
)
DIRTY = pl.concat([DIRTY, DIRTY[20], with_cells(DIRTY[21], order={0: DIRTY["order"][21].lower()})])


@pytest.fixture(scope="module")
def scan():
    return outvote.scan(DIRTY)


def changes(scan):
    return {(row, column): new for row, column, new in scan.fixes["row", "column", "new"].rows()}


def choosing(folder, *fixes):
    head = {"format": "outvote-marks", "version": 1, "input": "x", "columns": DIRTY.columns}
    marks = head | {"findings": [], "rows": [], "fixes": fixes}
    (path := folder / "marks.json").write_text(json.dumps(marks))
    return path


def test_only_what_is_sure_is_changed(scan):
    """No estimate for row 102, no loss of the rare country, and row 801 differs in its case."""
    assert scan.flags[[102, 105, 801]].all()
    assert changes(scan) == {
        (LONDON[0], "city"): "london",
        (GLASGOW[0], "city"): "glasgow",
        (LONDON[1], "region"): "south",
        (100, "weight"): str(CLEAN["weight"][100]),
        (101, "weight"): None,
        (106, "price"): str(CLEAN["price"][106]),
        (107, "line"): "108",
        (103, "paid"): str(CLEAN["paid"][103]),
        (104, "country"): "Britain",
        (800, None): None,
    }
    assert not len(outvote.scan(CLEAN).fixes)


def test_a_small_batch_is_fixed_by_what_the_model_learnt(scan):
    batch = with_cells(CLEAN[[GLASGOW[1], GLASGOW[2], LONDON[2]]], city={2: "londn"})
    batch = with_cells(batch, region={0: "south"}, country={1: "Ireland"})
    later = outvote.score(scan.model, batch.rename({"city": "City"}))
    assert changes(later) == {(0, "region"): "scotland", (2, "City"): "london"}


def test_a_column_that_changed_as_a_whole_is_left_whole(scan):
    grams = pl.when(pl.int_range(800) > 100).then(pl.col("weight") * 1000).otherwise("weight")
    later = outvote.score(scan.model, CLEAN.with_columns(weight=grams.round(2)))
    assert not later.passed and not len(later.fixes)


def test_a_key_mends_junk_but_not_a_value_that_several_of_its_rows_share():
    rng, rows = np.random.default_rng(0), np.arange(900)
    names = np.array([f"town {letter * 3}" for letter in "abcdefghijklmnopqr"])[rows % 18]
    state = np.where(rows % 18 < 6, "sold in time", "kept")
    table = pl.DataFrame({"town": names, "state": state, "size": rng.normal(size=900).round(2)})
    unsold = with_cells(table, state=dict.fromkeys(range(0, 90, 18), "not sold in time"))
    scan = outvote.scan(with_cells(unsold, state={1: "#REF!"}))
    assert changes(scan) == {(1, "state"): "sold in time"}


def test_a_word_a_number_that_lost_digits_and_a_possible_refund_stay():
    table = CLEAN.select("order", "price", "city").cast(pl.String)
    scan = outvote.scan(with_cells(table, price={3: "95x", 4: "0.02", 5: "-21.5", 6: "0.2153"}))
    assert scan.flags[3:7].all()
    assert changes(scan) == {(6, "price"): "21.53"}


@pytest.mark.parametrize("ending", ["parquet", "csv"])
def test_the_log_undoes_the_fixed_file(scan, tmp_path, ending):
    scan.write_fixed(path := tmp_path / f"fixed.{ending}")
    scan.write_changes(tmp_path / "log.csv")
    fixed = getattr(pl, f"read_{ending}")(path)
    assert fixed.schema == DIRTY.schema and fixed["weight"][100] == WEIGHTS[100]
    rows, log = [*map(list, fixed.cast(pl.String).rows())], pl.read_csv(tmp_path / "log.csv")
    for row, column, value in log["row", "column", "value"].rows():
        if column is None:
            rows.insert(row - 1, json.loads(value))
        else:
            rows[row - 1][DIRTY.columns.index(column)] = value
    assert [*map(tuple, rows)] == DIRTY.cast(pl.String).rows()


@pytest.mark.parametrize(("encoding", "end"), [("cp1252", "\r\n"), ("utf-16", "\n")])
def test_a_text_file_keeps_every_other_byte(cli, tmp_path, encoding, end):
    def line(row):
        order, city, price = CLEAN["order", "city", "price"].row(row)
        amount = f"{100 * price:_.2f} €".replace(".", ",").replace("_", ".")
        return f'{order};"{city}";{amount};"=say ""{row % 2}"";{end}é"'

    lines = ["Orders in März;;;", "", "order;city;price;note", *map(line, range(300))]
    right = end.join([*lines, "", "Source: the till"])
    amount, cents = line(9).split(";")[2], round(10_000 * CLEAN["price"][9])
    wrong = right.replace('"london"', '"lodnon"', 1).replace(amount, f"{10 * cents},00 €", 1)
    wrong = wrong.replace(line(31), f"{line(31)}{end}{line(30)}")
    (tmp_path / "in.csv").write_bytes(wrong.encode(encoding))
    outputs = "--fix", "out.csv", "--passing", "good.csv", "--flagged", "bad.csv"
    assert "2 cells changed and 1 row dropped" in cli("scan", "in.csv", *outputs).out
    assert (tmp_path / "out.csv").read_bytes() == right.encode(encoding)
    assert (tmp_path / "in.csv").read_bytes() == wrong.encode(encoding)
    good, bad = ((tmp_path / f"{n}.csv").read_bytes().decode(encoding) for n in ("good", "bad"))
    assert bad.startswith(end.join(lines[:3])) and "lodnon" in bad and "lodnon" not in good
    assert (good + bad).count("O-") == 301
    assert "would be overwritten" in cli("scan", "in.csv", "--fix", "in.csv").error


def test_choices_reach_later_files_and_stay_in_the_model(scan, tmp_path):
    region = {"column": "region", "value": "scotland", "given": {"city": "london"}}
    marks = choosing(
        tmp_path,
        {"column": "city", "value": "lodnon", "new": "London", "mark": "accepted"},
        {"column": "country", "value": "France", "new": None, "mark": "accepted"},
        {"column": "weight", "value": "-999.0", "mark": "refused"},
        region | {"new": "east", "mark": "accepted"},
        {"column": None, "mark": "refused"},
    )
    outvote.score(scan.model, DIRTY, feedback=marks).model.save(tmp_path / "m.outvote")
    expected = changes(scan) | {(LONDON[0], "city"): "London", (LONDON[1], "region"): "east"}
    del expected[101, "weight"], expected[800, None]
    later = outvote.score(tmp_path / "m.outvote", DIRTY)
    assert changes(later) == expected | {(105, "country"): None}


def test_an_edit_stays_one_cell_of_text(scan, tmp_path):
    DIRTY.write_csv(tmp_path / "in.csv")
    edit = {"column": "city", "value": "lodnon", "new": '=A1,"b"\n', "mark": "accepted"}
    marks = choosing(tmp_path, edit)
    outvote.score(scan.model, tmp_path / "in.csv", feedback=marks, fix=tmp_path / "out.csv")
    assert pl.read_csv(tmp_path / "out.csv")["city"][LONDON[0]] == "'" + edit["new"]


@pytest.mark.parametrize(
    ("fix", "cause"),
    [
        ({"column": "weight", "value": "-999.0", "new": "n/k", "mark": "accepted"}, "cannot hold"),
        ({"column": "price", "value": "1", "mark": "accepted"}, "'new' is missing"),
        ({"column": "price", "value": "1", "mark": "yes"}, "'accepted' or 'refused'"),
        ({"column": "price", "value": 1, "mark": "refused"}, "'value' must be text"),
    ],
)
def test_a_wrong_choice_is_named_and_nothing_is_written(scan, tmp_path, fix, cause):
    with pytest.raises(ValueError, match=cause):
        marks = choosing(tmp_path, fix)
        outvote.score(scan.model, DIRTY, feedback=marks, fix=tmp_path / "out.csv")
    assert not (tmp_path / "out.csv").exists()


def test_an_input_in_parts_gets_the_same_fixes(scan, tmp_path, monkeypatch):
    DIRTY.write_parquet(tmp_path / "in.parquet")
    scan.write_fixed(tmp_path / "whole.parquet")
    monkeypatch.setattr("outvote.io.tables._MEMORY_CELLS", 1000)
    monkeypatch.setattr("outvote.io.tables._LEAST_SAMPLE", 600)
    monkeypatch.setattr("outvote.io.files.PART_CELLS", 1000)
    outvote.score(scan.model, tmp_path / "in.parquet", fix=tmp_path / "parts.parquet")
    assert_frame_equal(*(pl.read_parquet(tmp_path / f"{n}.parquet") for n in ("whole", "parts")))
    assert {*pl.read_parquet(tmp_path / "parts.parquet")["city"]} == {*REGIONS}


@given(st.integers(-(10**9), 10**9), st.sampled_from(["${:,.2f}", "{:.2f} kg", "{:010.2f}"]))
def test_a_number_is_written_as_its_column_is(cents, form):
    def written(value):
        return f"({form.format(-value)})" if value < 0 else form.format(value)

    values = np.array([-5000.5, -1.25, 0, 3.5, 7000])
    notation = Notation(pl.Series([*map(written, values)]), values, ".")
    assert notation.write(cents / 100, "xxx") == written(cents / 100)
    assert notation.write(cents / 100, "€5") is None
