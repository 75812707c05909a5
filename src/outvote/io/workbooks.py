"""Reading Excel and OpenDocument workbooks."""

import re
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from functools import cached_property
from itertools import compress
from typing import Any
from xml.etree.ElementTree import ParseError

import polars as pl
import python_calamine as calamine
from xlsxwriter.utility import xl_rowcol_to_cell

from outvote.io.cells import EXACT_WHOLE, as_series, as_typed
from outvote.io.files import TableFile, in_parts
from outvote.io.layout import HEAD_ROWS, find_layout
from outvote.io.settings import check_archive
from outvote.io.sheet_xml import Area, XlsxSheet, ods_merges
from outvote.io.trimming import find_data_rows

Grid = list[list[Any]]
_ODS_DURATION = re.compile(r"PT(\d{2,7})H(\d\d)M(\d\d(?:\.\d+)?)S")  # calamine leaves it as text


class Workbook(TableFile):
    def parts(self) -> Iterator[pl.DataFrame]:
        return in_parts(self._frame)

    def portable(self) -> None:
        return None

    @cached_property
    def _frame(self) -> pl.DataFrame:
        rows, merges = self._read_cells()
        # Filled sideways too soon, a title would look like a header, and a footnote like a row.
        _fill(rows, [(first, (last[0], first[1])) for first, last in merges])
        used = [
            i for i in range(len(rows[0]) if rows else 0) if any(r[i] is not None for r in rows)
        ]
        layout = find_layout([[as_typed(_value(row[i])) for i in used] for row in rows[:HEAD_ROWS]])
        self.notes |= {note: note for note in layout.notes}
        _fill(rows, [area for area in merges if _has_neighbours(rows, area)])
        body = rows[layout.first_data_row :]
        cells = {name: [row[i] for row in body] for name, i in zip(layout.names, used, strict=True)}
        whole = pl.DataFrame([_as_series(name, own) for name, own in cells.items()])
        ((frame, is_data),) = find_data_rows(lambda: [whole], self.notes)
        frame = frame.filter(is_data)
        for name in [name for name, dtype in frame.schema.items() if dtype == pl.String]:
            own = list(compress(cells[name], is_data))
            if not is_data.all():  # a footnote makes no column text
                frame = frame.with_columns(_as_series(name, own))
            self.untyped |= {name} if set(map(type, own)) - {str, type(None)} else set()
        return frame

    def visible_sheets(self) -> list[str]:
        with self._open() as (_, names, visible):
            return visible or names

    @contextmanager
    def _open(self) -> Iterator[tuple[Any, list[str], list[str]]]:
        """The book, the names of its worksheets, and those of the visible ones."""
        try:
            check_archive(self.path)
            with self.path.open("rb") as file, calamine.load_workbook(file) as book:
                kind, shown = calamine.SheetTypeEnum.WorkSheet, calamine.SheetVisibleEnum.Visible
                sheets = [each for each in book.sheets_metadata if each.typ == kind]
                yield book, [s.name for s in sheets], [s.name for s in sheets if s.visible == shown]
        except calamine.PasswordError as error:
            raise ValueError("it is protected by a password; save a copy without one") from error
        except (calamine.CalamineError, zipfile.BadZipFile, ParseError) as error:
            raise ValueError(f"it is not a readable workbook ({error})") from error

    def _read_cells(self) -> tuple[Grid, list[Area]]:
        """The sheet that was asked for, or the visible one with the most filled cells."""
        with self._open() as (book, names, visible):
            if (asked := self.options.sheet) and asked not in names:
                listed = ", ".join(map(repr, names))
                raise ValueError(f"it has no sheet {asked!r}; there are {listed}")
            if not names:
                raise ValueError("it has no worksheet")
            name, rows, merges = max(
                (self._read_sheet(book, name) for name in ([asked] if asked else visible or names)),
                key=lambda each: sum(len(row) - row.count(None) for row in each[1]),
            )
            self._show_formulas(rows, name)
        if len(names) > 1 and not asked:
            chosen = f"read the largest of {len(names)} sheets, {name!r}"
            self.notes["sheet"] = f"{chosen}; --sheet picks another"
        return rows, merges

    def _read_sheet(self, book: Any, name: str) -> tuple[str, Grid, list[Area]]:
        XlsxSheet(self.path, name).check_extent()
        try:
            sheet = book.get_sheet_by_name(name, load_merged_cells=True)
            merges = sheet.merged_cell_ranges
        except calamine.MergedCellsNotSupported:
            sheet = book.get_sheet_by_name(name, load_merged_cells=False)
            merges = list(ods_merges(self.path, name))
        rows = sheet.to_python(skip_empty_area=False, preserve_errors=True, empty_as_none=True)
        return name, rows, merges

    def _show_formulas(self, rows: Grid, sheet: str) -> None:
        """A formula without a stored value is not a blank, so it is read as its text."""
        if not (formulas := XlsxSheet(self.path, sheet).bare_formulas()):
            return
        height, width = (1 + max(own) for own in zip(*formulas, strict=True))
        width = max(width, len(rows[0]) if rows else 0)
        rows += [[] for _ in range(height - len(rows))]
        for cells in rows:
            cells += [None] * (width - len(cells))
        for (row, column), formula in formulas.items():
            rows[row][column] = formula
        self.notes["formulas"] = (
            f"read formulas with no stored value as text ({len(formulas):,}, the first in "
            f"{xl_rowcol_to_cell(*min(formulas))}); have a spreadsheet recalculate and save it"
        )


def _fill(rows: Grid, merges: list[Area]) -> None:
    """No value is overwritten, and of ranges that overlap, as pandas's do, the later one holds."""
    for (top, left), (bottom, right) in sorted(merges, reverse=True):
        for row in rows[top : bottom + 1]:
            row[left : right + 1] = [
                rows[top][left] if cell is None else cell for cell in row[left : right + 1]
            ]


def _has_neighbours(rows: Grid, area: Area) -> bool:
    return any(len(row) - row.count(None) > 1 for row in rows[area[0][0] : area[0][0] + 1])


def _value(cell: Any) -> Any:
    """An error such as #DIV/0! is a word, and a formula's empty text is a blank."""
    if isinstance(cell, calamine.CellError):
        return cell.value
    if isinstance(cell, str) and (span := _ODS_DURATION.fullmatch(cell)):
        return timedelta(hours=int(span[1]), minutes=int(span[2]), seconds=float(span[3]))
    return None if cell == "" else cell


def _as_series(name: str, cells: Sequence[Any]) -> pl.Series:
    """A sheet has only floats, so a column of whole ones stands for whole numbers."""
    has_words = {str, calamine.CellError} & set(map(type, cells))
    column = as_series(name, [*map(_value, cells)] if has_words else cells)
    if column.dtype == pl.Float64 and ((column % 1 == 0) & (column.abs() <= EXACT_WHOLE)).all():
        return column.cast(pl.Int64)
    return column
