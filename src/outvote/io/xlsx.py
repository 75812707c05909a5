"""Writing an Excel workbook, in which each cell has the value that the scan read."""

import io
import re
from collections.abc import Iterable
from datetime import date
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
import polars as pl

from outvote.io.cells import as_written
from outvote.io.style import Style
from outvote.table.numbers import Decimal, find_unit, parse_numbers
from outvote.table.times import DAY, DateOrder, has_zone, parse_times

MAX_ROWS, MAX_COLUMNS = 1_048_575, 16_384
_MAX_CHARACTERS, _MAX_DIGITS = 32_767, 15
_CALENDAR = date(1900, 3, 1), date(9999, 12, 31)  # before it, Excel counts a day that never was
_WRONG = {"bg_color": "#FFC7CE", "font_color": "#9C0006"}  # as Excel's own style "Bad"
_MOST_NOTES = 5000  # more make a workbook slow to open
_DAYS_TO_1970 = 25_569
_DATE, _MOMENT, _CLOCK = "yyyy-mm-dd", "yyyy-mm-dd hh:mm:ss", "hh:mm:ss"
_WHOLE = r"^-?(0|[1-9][0-9]{0,10})$"  # longer ones would be shown with an exponent
_ISO_MOMENT = r"^\d{4}-\d\d-\d\d( \d\d:\d\d:\d\d)?$"
_AROUND_DIGITS = re.compile(r"([^\d.,]*)(.*?\d)((?:[^\d.,]+[23]?)?)")


class Cells(NamedTuple):
    """One column, as Excel holds it."""

    values: list[str | float | bool | None]
    formats: list[str]  # Excel's number formats; empty for its general one


class _Exact(float):
    """XlsxWriter formats a number to 16 digits, and a float needs up to 17."""

    def __format__(self, spec: str) -> str:
        return repr(float(self)).removesuffix(".0").upper()


def check_size(path: Path, rows: int, columns: int) -> None:
    if rows > MAX_ROWS or columns > MAX_COLUMNS:
        raise ValueError(f"{path}: the table is too large for Excel; write CSV or Parquet")


def write_xlsx(file: BinaryIO, parts: Iterable[pl.DataFrame], path: Path, style: Style) -> None:
    from xlsxwriter import Workbook

    held: list[pl.DataFrame] = []
    for part in parts:
        held.append(part)
        check_size(path, sum(map(len, held)), part.width)
    with Workbook(packed := io.BytesIO(), {"in_memory": True}) as book:
        sheet = book.add_worksheet()

        @cache
        def shown_as(code: str, is_wrong: bool) -> Any:
            look = ({"num_format": code} if code else {}) | (_WRONG if is_wrong else {})
            return book.add_format(look) if look else None

        bold = book.add_format({"bold": True})
        for index, column in enumerate(pl.concat(held, how="vertical_relaxed")):
            cells = _cells(column, style)
            if any(isinstance(each, str) and len(each) > _MAX_CHARACTERS for each in cells.values):
                raise ValueError(f"{path}: a cell of {column.name!r} is too long for Excel")
            _write(sheet, 0, index, column.name, bold)
            for row, (value, code) in enumerate(zip(*cells, strict=True), 1):
                _write(
                    sheet, row, index, value, shown_as(code, (row - 1, column.name) in style.marks)
                )
        places = {name: index for index, name in enumerate(held[0].columns)}
        for (row, name), why in islice(style.marks.items(), _MOST_NOTES):
            sheet.write_comment(row + 1, places[name], why, {"x_scale": 2.5, "author": "outvote"})
        sheet.freeze_panes(1, 0)
        sheet.set_column(0, held[0].width - 1, 18)
    file.write(packed.getbuffer())


def _write(sheet: Any, row: int, column: int, value: Any, look: Any) -> None:
    """XlsxWriter's own `write` would make formulas and links of some text."""
    if isinstance(value, bool):
        sheet.write_boolean(row, column, value, look)
    elif isinstance(value, float):
        sheet.write_number(row, column, _Exact(value), look)
    elif value:
        sheet.write_string(row, column, value, look)
    elif look:
        sheet.write_blank(row, column, None, look)


def _cells(column: pl.Series, style: Style) -> Cells:
    if column.dtype == pl.Boolean:
        return Cells(column.to_list(), [""] * len(column))
    if column.dtype.is_numeric():
        return _from_numbers(column)
    if column.dtype.is_temporal():
        return _from_times(column)
    text = as_written(column)
    if column.name not in style.untyped:
        return Cells(text.to_list(), [""] * len(text))
    kind, mark = style.kinds.get(column.name, "ignore"), style.spelling.decimal or "."
    if kind == "number" or (kind == "ignore" and _are_amounts(text, mark)):
        return _parsed_numbers(text, mark)
    if text.str.contains(_WHOLE).all():
        return _parsed_numbers(text, mark)
    if kind == "time" or (kind == "ignore" and text.str.contains(_ISO_MOMENT).all()):
        return _parsed_times(text, style.spelling.date_order or "dmy")
    return Cells(text.to_list(), [""] * len(text))


def _or_text(values: np.ndarray, formats: Any, fits: Any, text: pl.Series) -> Cells:
    """The values where a cell can hold them, and elsewhere the text."""
    fits = np.isfinite(values) & np.asarray(fits)
    cells = np.where(fits, values.astype(object), text.to_numpy())
    return Cells(cells.tolist(), np.where(fits, formats, "").tolist())


def _from_numbers(column: pl.Series) -> Cells:
    text = (column.fill_nan(None) if column.dtype.is_float() else column).cast(pl.String)
    values = text.cast(pl.Float64).to_numpy()  # so that a 32-bit 0.1 stays 0.1
    return _or_text(values, "", column.dtype.is_float() or _is_short(text), text)


def _is_short(text: pl.Series) -> np.ndarray:
    digits = text.str.replace(r"\.0*$|(\.\d*[1-9])0+$", "$1").str.replace_all(r"\D", "")
    return (
        (digits.str.strip_chars_start("0").str.len_chars() <= _MAX_DIGITS)
        .fill_null(False)
        .to_numpy()
    )


def _from_times(column: pl.Series) -> Cells:
    if column.dtype == pl.Duration:
        days = parse_numbers(column, ".") / DAY
        return _or_text(days, np.where(days < 0, "", "[h]:mm:ss"), days >= 0, as_written(column))
    return _moments(parse_times(column, "dmy"), as_written(column), column.dtype == pl.Time)


def _parsed_times(text: pl.Series, order: DateOrder) -> Cells:
    seconds = parse_times(text, order)
    only_clock = text.str.contains(r"^\s*\d\d?:[\d:.]+\D*$").fill_null(False).to_numpy()
    return _moments(seconds, text, only_clock)


def _moments(seconds: np.ndarray, text: pl.Series, only_clock: Any) -> Cells:
    """A cell has no time zone and nothing below a millisecond, so such times stay text."""
    days = seconds / DAY + np.where(only_clock, 0, _DAYS_TO_1970)
    first, last = ((day - date(1899, 12, 30)).days for day in _CALENDAR)
    too_fine = text.str.contains(r":\d\d\.\d{3}0*[1-9]").fill_null(False)
    in_calendar = only_clock | ((first <= days) & (days < last + 1))
    fits = in_calendar & ~(has_zone(text) | too_fine).to_numpy()
    whole_days = not (seconds[np.isfinite(seconds)] % DAY).any()
    return _or_text(
        days, np.where(only_clock, _CLOCK, _DATE if whole_days else _MOMENT), fits, text
    )


def _are_amounts(text: pl.Series, mark: Decimal) -> bool:
    """Of a column that was not read: plain numbers, and not versions such as 1.9 beside 1.10."""
    if not text.str.contains(rf"^-?(0|[1-9][0-9]{{0,10}})([{mark}][0-9]+)?$").all():
        return False
    decimals = text.str.extract(rf"[{mark}](\d+)$").drop_nulls()
    return decimals.str.len_chars().n_unique() < 2 or not decimals.str.contains(r"\d0$").any()


def _parsed_numbers(text: pl.Series, mark: Decimal) -> Cells:
    """Whatever stands around the digits, such as a currency or a unit, goes into the format."""
    values = parse_numbers(text, mark, find_unit(text))
    shapes = text.fill_null("").str.strip_chars().str.replace_all("[0-9]", "9")
    distinct = shapes.unique()
    formats = shapes.replace_strict(distinct, [_number_format(each, mark) for each in distinct])
    is_code = text.str.contains(r":|^\s*0\d+\s*$").fill_null(False).to_numpy()
    fits = ~is_code & (
        _is_short(text)
        | ((np.abs(values) < 10**_MAX_DIGITS) & (values != values.round()))
        | text.str.contains(r"\d[eE][-+]?\d").fill_null(False).to_numpy()
    )
    return _or_text(values, formats.to_numpy(), fits, text)


def _number_format(shape: str, mark: Decimal) -> str:
    """From a cell whose digits are all 9: `$9,999.99` gives `"$"#,##0.00`."""
    found = _AROUND_DIGITS.fullmatch(shape)
    if not found or "e" in found[2].lower():
        return ""
    before, after = (re.sub(r'[-+()"\N{MINUS SIGN}]', "", found[place]) for place in (1, 3))
    whole = re.sub(rf"([{mark}]9+|[.,](99?|9{{4,}}))$", "", found[2])
    decimals = found[2].removeprefix(whole).replace(",", ".").replace("9", "0")
    digits = ("#,##0" if whole.strip("9") else "0") + decimals[:16]
    return f'"{before}"{digits}"{after}"'.replace('""', "")
