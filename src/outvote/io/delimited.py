"""CSV and its relatives. Every cell stays text, so that it can be written back as it came."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from itertools import chain, islice
from typing import Any, TextIO

import polars as pl

from outvote.io.files import TableFile
from outvote.io.layout import HEAD_ROWS, find_layout, is_number
from outvote.io.settings import MAX_CELL_CHARACTERS
from outvote.io.streams import blocks, find_encoding, open_text, read_lines

_SEPARATORS = "\t;|,"  # a tie goes to the first, since commas also occur within numbers
_COMMA_NUMBER = re.compile(r"-?[\d.]+(,\d+)?")


class DelimitedFile(TableFile):
    @cached_property
    def _encoding(self) -> str:
        return self.options.encoding or find_encoding(self.path)

    def parts(self) -> Iterator[pl.DataFrame]:
        # The csv module's limit belongs to the process, so it is only ever raised.
        csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_CHARACTERS))
        with open_text(self.path, self._encoding) as stream:
            head = read_lines(stream, 2**20)
        if "\0" in head:
            raise ValueError("it is not a text file")
        self.separator = _find_separator(head)
        self._padded = f'{self.separator} "' in head  # quoted cells that follow a space
        self.wants_bom = self._encoding not in ("utf_8", "ascii")
        with open_text(self.path, self._encoding) as stream:
            yield from self._tidied(self._read(stream, _head_rows(head, self.separator)))

    def _read(self, stream: TextIO, head: list[list[str]]) -> Iterator[pl.DataFrame]:
        layout = find_layout(head)
        self.notes |= {note: note for note in layout.notes}
        above = _reader(iter(stream.readline, ""), self.separator)
        list(islice(above, layout.first_data_row))
        schema, line = dict.fromkeys(layout.names, pl.String), above.line_num
        for block in blocks(self.path, stream):
            frame, lines = self._parse_plain(block, schema), block.count("\n")
            if frame is None:
                frame, lines = self._parse_any(block, stream, schema, line)
            _check_cell_sizes(frame)
            line += lines
            yield frame

    def _parse_plain(self, block: str, schema: dict) -> pl.DataFrame | None:
        """polars is many times faster, but takes a stray quote for the start of a cell."""
        if '"' not in block and self.separator != " ":
            with suppress(pl.exceptions.PolarsError):
                options = {"has_header": False, "separator": self.separator, "quote_char": None}
                return pl.read_csv(block.encode(), schema=schema, **options)  # type: ignore[arg-type]
        return None

    def _parse_any(
        self, block: str, stream: TextIO, schema: dict, line: int
    ) -> tuple[pl.DataFrame, int]:
        """A quoted cell may run on past the block. Short rows are filled up with blanks."""
        lines, rows, width, start = io.StringIO(block).readlines(), [], len(schema), 0
        later_lines = iter(lambda: read_lines(stream, 0), "")
        reader = _reader(chain(lines, later_lines), self.separator, self._padded, strict=True)
        try:
            while (start := reader.line_num) < len(lines):
                row = next(reader)
                if len(row) != width:
                    if any(cell.strip() for cell in row[width:]):
                        raise csv.Error(f"{len(row)} cells under a header of {width}")
                    row = (row + [""] * width)[:width]
                rows.append(row)
        except csv.Error as error:
            fault = str(error)
            if '"' in fault or "end of data" in fault:
                fault = "a quote that is not closed where its cell ends"
            raise ValueError(f"line {line + start + 1:,} has {fault}") from error
        frame = pl.DataFrame(rows, schema, orient="row")
        return frame.select(pl.all().replace("", None)), reader.line_num


def _reader(lines: Iterator[str], separator: str, padded: bool = True, strict: bool = False) -> Any:
    if separator == " ":
        lines, padded = (line.strip(" \n") + "\n" for line in lines), True
    return csv.reader(lines, delimiter=separator, skipinitialspace=padded, strict=strict)


def _head_rows(head: str, separator: str) -> list[list[str]]:
    rows: list[list[str]] = []
    with suppress(csv.Error):  # reading the whole file will say where
        rows.extend(islice(_reader(io.StringIO(head), separator), HEAD_ROWS))
    if not rows and head:
        raise ValueError(f"a cell is over the limit of {MAX_CELL_CHARACTERS:,} characters")
    return rows


def _find_separator(head: str) -> str:
    """The one that splits most of the rows, and splits them most evenly."""
    lines = head.split("\n", HEAD_ROWS)[:HEAD_ROWS]
    if lines[0].lower().startswith("sep=") and len(lines[0]) == 5:
        return lines[0][4]
    if "," not in lines[0] and all(_COMMA_NUMBER.fullmatch(line) for line in lines[1:] if line):
        return ";"  # one column, perhaps with decimal commas

    def fit(separator: str) -> tuple[bool, float]:
        try:
            widths = [len(row) for row in _head_rows(head, separator) if row]
        except ValueError:
            return False, 0
        split = Counter(width for width in widths if width > 1)
        return 2 * split.total() > len(widths), max(split.values(), default=0) / max(len(widths), 1)

    if fit(best := max(_SEPARATORS, key=fit))[0]:
        return best
    body = [line.split() for line in lines[1:] if line.strip()]
    return " " if body and all(len(row) > 1 and all(map(is_number, row)) for row in body) else ","


def _check_cell_sizes(frame: pl.DataFrame) -> None:
    for longest in frame.select(pl.all().str.len_bytes().max()):
        if (longest.item() or 0) > MAX_CELL_CHARACTERS:
            limit = f"{MAX_CELL_CHARACTERS:,} characters"
            raise ValueError(f"a cell of column {longest.name!r} is over the limit of {limit}")
