"""What is written reads back as what was read, in every format."""

import csv
import sqlite3
from contextlib import closing
from datetime import date, datetime

import duckdb
import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest
from helpers import read
from hypothesis import example, given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import outvote
from outvote.io.opening import open_source
from outvote.io.style import Style
from outvote.io.writers import FORMATS, write_table
from outvote.scanning.annotating import annotated
from outvote.table.numbers import find_unit, parse_numbers
from outvote.table.spelling import Spelling
from outvote.table.times import parse_times

AWKWARD = st.sampled_from([*" \t\n\r\",;|=+-@'<>&_é€✓01.", "\r\n", "<r>", "</r>", "_x000D_", "x"])
# In a CSV file of results, a cell's own apostrophe before a formula is like the one that is added.
TEXT = (
    st.lists(AWKWARD, min_size=1, max_size=6).map("".join).filter(lambda text: text[0] != "'")
    | st.none()
)
ROWS = st.lists(
    st.tuples(
        TEXT,
        st.floats(allow_nan=False, allow_infinity=False) | st.none(),
        st.integers(-(10**14), 10**14) | st.none(),
        st.dates(date(1901, 1, 1), date(2200, 1, 1)) | st.none(),
    ),
    max_size=6,
)
FIRST = ("word", 0.1 + 0.2, 7, date(2026, 3, 1))
SCHEMA = {"text": pl.String, "real": pl.Float64, "whole": pl.Int64, "day": pl.Date}


def frame_of(rows):
    table = pl.DataFrame([FIRST, *rows], SCHEMA, orient="row")
    return table.with_row_index("row", 1).cast({"row": pl.Int64})


def assert_same(back, table):
    assert back["text"].to_list() == table["text"].to_list()
    for name in ("real", "whole"):
        assert_array_equal(parse_numbers(back[name], "."), parse_numbers(table[name], "."))
    assert_array_equal(parse_times(back["day"], "dmy"), parse_times(table["day"], "dmy"))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("trips")


@pytest.mark.parametrize("ending", FORMATS)
@given(ROWS, st.sampled_from(",;|"))
@example([("<r>&</r>", 5e-324, 0, None), (" -1.5 °C", -0.0, None, None)], ",")
@example([("<r>\r</r>", None, None, None)], ",")
def test_every_writer_gives_back_its_cells(folder, ending, rows, separator):
    table = frame_of(rows)
    no_duplicates = pl.DataFrame(schema={"row": int, "group": int})
    parts = annotated(table.iter_slices(4), np.zeros(len(table)), 1, {}, no_duplicates)
    write_table(path := folder / f"out{ending}", parts, Style(separator))
    assert_same(read(path)[0], table)


def write_csv(table, path):
    with path.open("w", newline="", encoding="utf-16") as file:
        csv.writer(file, delimiter=";").writerows([table.columns, *table.rows()])


def write_sqlite(table, path):
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("create table t (row, text, real, whole, day)")
        database.executemany(
            "insert into t values (?, ?, ?, ?, ?)", table.cast({"day": str}).rows()
        )


def write_duckdb(table, path):
    with duckdb.connect(path) as database:
        database.from_arrow(table.to_arrow()).create("t")


OTHER_WRITERS = {
    "a.csv": write_csv,
    "a.json": pl.DataFrame.write_json,
    "a.arrow": pl.DataFrame.write_ipc,
    "a.arrows": pl.DataFrame.write_ipc_stream,
    "a.feather": lambda table, path: table.to_pandas().to_feather(path),
    "a.db": write_sqlite,
    "duck.db": write_duckdb,
}


@pytest.mark.parametrize("name", OTHER_WRITERS)
@given(ROWS)
def test_every_reader_gives_back_what_another_program_wrote(folder, name, rows):
    (folder / name).unlink(missing_ok=True)
    OTHER_WRITERS[name](table := frame_of(rows), folder / name)
    assert_same(read(folder / name)[0], table)


@given(
    st.lists(st.tuples(st.integers(-(10**9), 10**9), st.floats(-1e9, 1e9)), min_size=1, max_size=5)
)
def test_opendocument_and_numpy_give_back_their_numbers(folder, rows):
    table = pd.DataFrame(rows, columns=["x0", "x1"])
    table.to_excel(folder / "a.ods", index=False, engine="odf")
    np.save(folder / "a.npy", table.to_numpy())
    for name in ("a.ods", "a.npy"):
        assert_array_equal(read(folder / name)[0].to_numpy(), table.to_numpy())


@given(
    st.lists(st.integers(-(10**10), 10**10), min_size=1, max_size=6),
    st.sampled_from(["{:,.0f}", "{:,.2f}", "{:.3f}", "${:,.2f}", "{:.1f} kg", "{:.1f}%", "{:e}"]),
    st.sampled_from(".,"),
)
def test_a_workbook_holds_the_numbers_that_were_read(folder, amounts, spelling, mark):
    marks = str.maketrans(".,", ",.") if mark == "," else {}
    column = pl.Series("a", [spelling.format(each / 1000).translate(marks) for each in amounts])
    style = Style(untyped={"a"}, kinds={"a": "number"}, spelling=Spelling(mark))
    write_table(folder / "a.xlsx", [column.to_frame()], style)
    expected = parse_numbers(column, mark, find_unit(column))
    assert read(folder / "a.xlsx")[0]["a"].to_list() == expected.tolist()


def workbook_of(source, folder, **options):
    outvote.scan(source, output=folder / "scan.xlsx", **options)
    sheet = openpyxl.load_workbook(folder / "scan.xlsx").active
    return {column[0].value: column[1:] for column in sheet.columns}


def test_text_reaches_a_workbook_as_the_scan_read_it(tmp_path):
    columns = {
        "count": (["1.583", "980"], [1583, 980]),
        "price": (["1.234,50 €", "tbc"], [1234.5, "tbc"]),
        "ratio": (["0,30000000000000004", "inf"], [0.1 + 0.2, "inf"]),
        "version": (["1.9", "1.10"], ["1.9", "1.10"]),
        "zip": (["01067", "80331"], ["01067", "80331"]),
        "store_id": (["7", "12"], [7, 12]),
        "card": (
            ["4111111111111111", "4111111111111199"],
            ["4111111111111111", "4111111111111199"],
        ),
        "aside": (["1,5", "2"], [1.5, 2]),
        "day": (["13.03.2026", "1. Mai 2026"], [datetime(2026, 3, 13), datetime(2026, 5, 1)]),
        "at": (["2026-03-01 10:00+02:00"] * 2, ["2026-03-01 10:00+02:00"] * 2),
    }
    cells = {name: text[:1] * 19 + text[1:] for name, (text, _) in columns.items()}
    pl.DataFrame(cells).write_csv(tmp_path / "a.csv", separator=";")
    kinds = {"version": "category", "aside": "ignore"}
    written = workbook_of(tmp_path / "a.csv", tmp_path, columns=kinds)
    for name, (_, values) in columns.items():
        assert [cell.value for cell in written[name][-2:]] == values
    assert written["price"][0].number_format == '#,##0.00" €"'


def test_typed_cells_reach_a_workbook_with_their_types(tmp_path):
    table = pl.DataFrame(
        {
            "text": ["1.10", "1.25"] * 10,
            "real": [np.inf, 1 / 3] * 10,
            "single": pl.Series([0.1, np.nan] * 10, dtype=pl.Float32),
            "large": [2**62, 5] * 10,
            "old": [date(1850, 1, 1), date(2000, 1, 1)] * 10,
        }
    )
    written = workbook_of(table, tmp_path)
    assert [[cell.value for cell in written[name][:2]] for name in table.columns] == [
        ["1.10", "1.25"],
        ["inf", 1 / 3],
        [0.1, None],
        [str(2**62), 5],
        ["1850-01-01", datetime(2000, 1, 1)],
    ]
    again = open_source(tmp_path / "scan.xlsx")
    again.sample(0, None)
    assert again.style.untyped == {"real", "large", "old"}


@pytest.mark.parametrize("ending", FORMATS)
def test_a_scan_of_an_output_repeats_the_scan(tmp_path, ending):
    rng = np.random.default_rng(0)
    cells = {
        "heat": [f"{each:.1f} °C".replace(".", ",") for each in rng.normal(2, 5, 80)],
        "count": [f"{each:,}".replace(",", ".") for each in rng.integers(500, 3000, 80)],
        "who": rng.choice(["@ann", "=bob", "- cy"], 80),
    }
    pl.DataFrame(cells).write_csv(tmp_path / "in.csv", separator=";")
    first = outvote.scan(tmp_path / "in.csv", output=tmp_path / f"out{ending}")
    assert_array_equal(outvote.scan(tmp_path / f"out{ending}").scores, first.scores)


def test_names_that_look_like_data_come_back_as_names(tmp_path):
    table = pl.DataFrame(np.eye(5), ["17", "3", "250", "8.5", "-4"])
    outvote.scan(table, output=tmp_path / "out.csv")
    assert read(tmp_path / "out.csv")[0][:, :5].cast(float).equals(table)


def test_json_keeps_an_infinity(tmp_path):
    write_table(tmp_path / "a.jsonl", [pl.DataFrame({"a": [1.5, -np.inf]})], Style())
    assert read(tmp_path / "a.jsonl")[0]["a"].to_list() == ["1.5", "-inf"]
