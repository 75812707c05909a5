"""Excel workbooks, in and out. The faster calamine readers turn error cells into blanks."""

import io
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from datetime import date, datetime, time, timedelta
from itertools import zip_longest
from pathlib import Path
from typing import Any, BinaryIO

import polars as pl

from outvote.io.files import TableFile, in_parts
from outvote.io.layout import HEAD_ROWS, find_layout
from outvote.io.settings import check_archive
from outvote.table.text import as_text

_MAX_ROWS, _MAX_COLUMNS, _MAX_CHARACTERS = 1_048_575, 16_384, 32_767
_PLAIN_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?")
_ISO_MOMENT = re.compile(r"\d{4}-\d\d-\d\d( \d\d:\d\d:\d\d)?")
_STYLES = {
    datetime: "yyyy-mm-dd hh:mm:ss",
    date: "yyyy-mm-dd",
    time: "hh:mm:ss",
    timedelta: "[h]:mm:ss",
}


class ExcelFile(TableFile):
    def parts(self) -> Iterator[pl.DataFrame]:
        check_archive(self.path)
        rows = self._read_cells()
        layout = find_layout([[_as_typed(cell) for cell in row] for row in rows[:HEAD_ROWS]])
        self.notes |= {note: note for note in layout.notes}
        columns = zip_longest(*rows[layout.first_data_row :])
        empty = [None] * len(rows[layout.first_data_row :])
        named = (
            _as_series(name or f"unnamed_{index + 1}", cells or empty)
            for index, (name, cells) in enumerate(zip_longest(layout.names, columns))
        )
        for frame in self._tidied([pl.DataFrame(list(named))]):
            yield from in_parts(frame)

    def _read_cells(self) -> list[tuple[Any, ...]]:
        import openpyxl

        if self.path.suffix.lower() not in (".xlsx", ".xlsm"):
            raise ValueError("of the workbook formats only .xlsx is read; save it as that")
        warnings.filterwarnings("ignore", module="openpyxl")  # about styles that it leaves out
        try:
            book = openpyxl.load_workbook(self.path, read_only=True, data_only=True)
            with closing(book):
                rows = self._read_sheet({each.title: each for each in book.worksheets})
        except (ValueError, OSError):
            raise
        except Exception as error:  # whatever its zip and XML parsers raise
            raise ValueError(f"it is not a readable workbook ({error})") from error
        width = max(map(len, rows[:HEAD_ROWS]), default=0)
        return [(*row, *[None] * (width - len(row))) for row in rows]

    def _read_sheet(self, sheets: dict[str, Any]) -> list[tuple[Any, ...]]:
        """The sheet that was asked for, or the visible one with the most filled cells."""
        if asked := self.options.sheet:
            if asked not in sheets:
                listed = ", ".join(map(repr, sheets))
                raise ValueError(f"it has no sheet {asked!r}; there are {listed}")
            return _rows(sheets[asked])
        visible = [name for name, own in sheets.items() if own.sheet_state == "visible"]
        name, rows = max(
            ((name, _rows(sheets[name])) for name in visible or sheets),
            key=lambda each: sum(len(row) - row.count(None) for row in each[1]),
        )
        if len(sheets) > 1:
            chosen = f"read the largest of {len(sheets)} sheets, {name!r}"
            self.notes["sheet"] = f"{chosen}; --sheet picks another"
        return rows


def _rows(sheet: Any) -> list[tuple[Any, ...]]:
    sheet.reset_dimensions()  # some programs state them wrongly, or not at all
    return list(sheet.values)


def _as_typed(cell: Any) -> str | None:
    return cell if cell is None else str(cell).removesuffix(" 00:00:00")


def _as_series(name: str, cells: Sequence[Any]) -> pl.Series:
    """Typed if its cells agree, and otherwise text."""
    kinds = set(map(type, cells)) - {type(None)}
    if kinds == {int, float}:
        return pl.Series(name, cells, pl.Float64, strict=False)
    if len(kinds) != 1:
        return pl.Series(name, [*map(_as_typed, cells)], pl.String)
    column = pl.Series(name, cells)
    only_dates = kinds == {datetime} and (column == column.dt.truncate("1d")).all()
    return column.dt.date() if only_dates else column


def write_excel(file: BinaryIO, parts: Iterable[pl.DataFrame], path: Path) -> None:
    from xlsxwriter import Workbook

    options = dict.fromkeys(["in_memory", "nan_inf_to_errors", "remove_timezone"], True)
    with Workbook(packed := io.BytesIO(), options) as book:
        sheet, row = book.add_worksheet(), 0
        styles = {kind: book.add_format({"num_format": style}) for kind, style in _STYLES.items()}
        # A plain write would make formulas and links of some text.
        sheet.add_write_handler(str, lambda own, *cell: own.write_string(*cell))
        for part in parts:
            if row + len(part) > _MAX_ROWS or part.width > _MAX_COLUMNS:
                raise ValueError(f"{path}: the table is too large for Excel; write CSV or Parquet")
            if not row:
                sheet.write_row(0, 0, part.columns, book.add_format({"bold": True}))
                sheet.freeze_panes(1, 0)
                sheet.set_column(0, part.width - 1, 18)
            for cells in zip(*(_cells(column, path) for column in part), strict=True):
                row += 1
                for index, cell in enumerate(cells):
                    sheet.write(row, index, cell, styles.get(type(cell)))
    file.write(packed.getbuffer())


def _cells(column: pl.Series, path: Path) -> list[Any]:
    if column.dtype.is_float():
        return column.fill_nan(None).to_list()
    if column.dtype.is_temporal() or column.dtype == pl.Boolean:
        return [*map(_within_calendar, column.to_list())]
    text = column if column.dtype == pl.String else as_text(column)
    if (text.str.len_chars() > _MAX_CHARACTERS).any():
        raise ValueError(f"{path}: a cell of {column.name!r} is too long for Excel; write CSV")
    return [cell and _value_of(cell) for cell in text.to_list()]


def _value_of(text: str) -> Any:
    """A number or a date where Excel can hold one without loss, and otherwise the text."""
    if _PLAIN_NUMBER.fullmatch(text) and len(text) <= 15 and ("." in text or len(text) < 12):
        return float(text)
    if _ISO_MOMENT.fullmatch(text):
        try:
            return _within_calendar((date if len(text) == 10 else datetime).fromisoformat(text))
        except ValueError:
            return text
    return text


def _within_calendar(cell: Any) -> Any:
    return str(cell) if getattr(cell, "year", 1901) <= 1900 else cell
