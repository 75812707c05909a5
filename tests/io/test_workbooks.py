from datetime import date, datetime, time, timedelta

import openpyxl
import pandas as pd
import polars as pl
import pytest
import xlsxwriter
import xlwt
from helpers import read

from outvote.table.numbers import parse_numbers


def book_of(rows, path, merges=(), change=lambda sheet: None):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for area in merges:
        book.active.merge_cells(area)
    change(book.active)
    book.save(path / "a.xlsx")
    return read(path / "a.xlsx")


def test_merged_cells_fill_their_range_but_make_no_row_of_a_title_or_a_note(tmp_path):
    rows = [
        ["Sales in March"],
        ["region", "amounts"],
        [None, "net", "tax"],
        ["north", 1.5, 2],
        [None, 3],
        ["south", 5, 6],
        ["Source: head office"],
    ]
    frame, _ = book_of(rows, tmp_path, ["A1:C1", "A2:A3", "B2:C2", "A4:A5", "B5:C5", "A7:C7"])
    assert frame.to_dict(as_series=False) == {
        "region": ["north", "north", "south"],
        "net": [1.5, 3, 5],
        "tax": [2, 3, 6],
    }


def test_merged_cells_in_the_other_formats(tmp_path):
    index = pd.MultiIndex.from_product([["north", "south"], [1, 2]], names=["region", "shop"])
    table = pd.DataFrame({"net": [1.5, 2.5, 3.5, 4.5]}, index)
    table.to_excel(tmp_path / "a.ods", engine="odf")
    sheet = (book := xlwt.Workbook()).add_sheet("a")
    for row, cells in enumerate([("shop", "net"), *table.reset_index(1).to_numpy().tolist()]):
        sheet.write(row, 1, cells[0])
        sheet.write(row, 2, cells[1])
    for first, last, name in [(0, 0, "region"), (1, 2, "north"), (3, 4, "south")]:
        sheet.write_merge(first, last, 0, 0, name)
    book.save(tmp_path / "a.xls")
    for name in ("a.ods", "a.xls"):
        assert read(tmp_path / name)[0].equals(pl.from_pandas(table.reset_index()))


def test_cells_keep_their_types(tmp_path):
    cells = {
        "whole": [1, 2],
        "day": [date(2026, 3, 1), None],
        "at": [datetime(2026, 3, 1), datetime(2026, 3, 1, 9, 30)],
        "clock": [time(9, 30), time(10)],
        "span": [timedelta(hours=30), timedelta(minutes=1)],
        "truth": [True, False],
        "text": [" 1.10", "007"],
    }
    frame, _ = book_of([[*cells], *zip(*cells.values(), strict=True)], tmp_path)
    assert frame.equals(pl.DataFrame(cells))


def test_empty_text_is_a_blank_and_a_long_time_is_a_duration(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["a", 1.5])
        sheet.write_string(2, 0, "")
        sheet.write_column(0, 1, ["b", "PT30H02M00S", "PT48H00M01S"])  # as OpenDocument has them
    assert read(tmp_path / "a.xlsx")[0].rows() == [
        (1.5, timedelta(hours=30, minutes=2)),
        (None, timedelta(days=2, seconds=1)),
    ]


def test_a_number_among_words_keeps_its_value_under_any_decimal_mark(tmp_path):
    frame, _ = book_of([["a"], [1.583], [2], ["n/a"], ["2,5"]], tmp_path)
    assert parse_numbers(frame["a"], ",")[[0, 1, 3]].tolist() == [1.583, 2, 2.5]


def test_formulas_without_values_are_shown_and_named(tmp_path):
    frame, notes = book_of([["a", "b"], [1, "=A2*2"], [2, '=IF(A3<1,"x",0)']], tmp_path)
    assert frame["b"].to_list() == ["=A2*2", '=IF(A3<1,"x",0)']
    assert "formulas with no stored value as text (2, the first in B2)" in notes[0]


@pytest.mark.parametrize(("values", "expected"), [((0, 4), [0, 4]), ((0, 0), ["=A2*2", "=A3*2"])])
def test_a_zero_that_only_holds_a_place_is_no_value(tmp_path, values, expected):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["a", "b"])
        for row, value in enumerate(values, 1):
            sheet.write(row, 0, 2 * row - 2)
            sheet.write_formula(row, 1, f"=A{row + 1}*2", value=value)
    assert read(tmp_path / "a.xlsx")[0]["b"].to_list() == expected


def test_a_far_corner_costs_nothing_if_formatted_and_is_refused_if_filled(tmp_path):
    def format_corner(sheet):
        sheet["XFD1048576"].number_format = "0.00"

    rows = [["a", "b"], [1.5, 2]]
    assert book_of(rows, tmp_path, change=format_corner)[0].rows() == [(1.5, 2)]
    with pytest.raises(ValueError, match="stray cells as far as XFD1048576"):
        book_of(rows, tmp_path, change=lambda sheet: sheet.cell(1048576, 16384, "x"))


@pytest.mark.parametrize(("rows", "message"), [([], "it is empty"), ([["a", "b"]], "no rows")])
def test_a_sheet_without_rows(tmp_path, rows, message):
    with pytest.raises(ValueError, match=message):
        book_of(rows, tmp_path)
