"""CSV and its relatives. Every cell stays text, so that it can be written back as it came."""

import codecs
import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import chain, islice
from typing import Any, TextIO

import numpy as np
import polars as pl

from outvote.io.files import TableFile
from outvote.io.formulas import unguarded
from outvote.io.layout import HEAD_ROWS, Layout, find_layout
from outvote.io.settings import MAX_CELL_CHARACTERS, RESULT_COLUMNS
from outvote.io.streams import blocks, find_encoding, open_text, read_lines
from outvote.io.trimming import FOOTNOTE, find_data_rows

_SEPARATORS = "\t;|,"  # a tie goes to the first, since commas also occur within numbers
_CELL_LINES = 100
_COMMA_NUMBER = re.compile(r"-?[\d.]+(,\d+)?")
_NUMBER = re.compile(r"[-+]?[\d.,]*\d[\d.,]*(e[-+]?\d+)?", re.IGNORECASE)


class DelimitedFile(TableFile):
    @cached_property
    def _encoding(self) -> str:
        return self.options.encoding or find_encoding(self.path)

    @cached_property
    def _layout(self) -> Layout:
        # The csv module's limit belongs to the process, so it is only ever raised.
        csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_CHARACTERS))
        with open_text(self.path, self._encoding) as stream:
            head = read_lines(stream, 2**20)
            if "\0" in head:
                raise ValueError("it is not text, since it holds NUL bytes")
            self.separator = _find_separator(head)
            # Whether quoted cells follow a space. What lies within quotes does not count.
            self._padded = f'{self.separator} "' in re.sub('"[^"]*"', '""', head)
            layout = find_layout(_head_rows(head, self.separator, self._padded))
        self.wants_bom = codecs.lookup(self._encoding).name not in ("utf-8", "ascii")
        self._is_output = set(RESULT_COLUMNS) <= set(layout.names)
        if self._is_output:
            layout = layout._replace(names=unguarded(pl.Series(layout.names)).to_list())
        self.notes |= {note: note for note in layout.notes}
        self.untyped = set(layout.names)
        return layout

    def schema(self) -> pl.Schema:
        return pl.Schema(dict.fromkeys(self._layout.names, pl.String))

    def parts(self) -> Iterator[pl.DataFrame]:
        for part, is_data in find_data_rows(self._read, self.notes):
            rows = part if is_data.all() else part.filter(is_data)
            yield pl.DataFrame([*map(unguarded, rows)]) if self._is_output else rows

    def _read(self) -> Iterator[pl.DataFrame]:
        schema = self.schema()
        with open_text(self.path, self._encoding) as stream:
            above = _reader(iter(stream.readline, ""), self.separator, self._padded)
            list(islice(above, self._layout.first_data_row))
            line = above.line_num
            for block in blocks(stream):
                block = _with_quotes_closed(block, stream)
                if (frame := self._parse_regular(block, schema)) is not None:
                    lines = _count(block, "\n") if '"' in block else len(frame)
                else:
                    frame, lines = self._parse_any(block, stream, schema, line)
                _check_cell_sizes(frame)
                line += lines
                yield frame

    def _parse_regular(self, block: str, schema: pl.Schema) -> pl.DataFrame | None:
        """polars is many times faster, but takes a stray quote for the start of a cell."""
        is_quoted = '"' in block
        if "\r" in block and not is_quoted:
            block = block.replace("\r\n", "\n").replace("\r", "\n")
        # Under a header, no first cell can be taken for a byte-order mark or a compressed file.
        header = self.separator.join(map(str, range(len(schema))))
        ending = "" if block.endswith("\n") else "\n"
        text = f"{header}\n{block}{ending}".encode()
        if self.separator == " " or (is_quoted and not _quotes_whole_cells(text, self.separator)):
            return None
        options: dict[str, Any] = (
            {"quote_char": '"', "null_values": ""} if is_quoted else {"quote_char": None}
        )
        with suppress(pl.exceptions.PolarsError):
            frame = pl.read_csv(text, separator=self.separator, infer_schema=False, **options)
            frame.columns = schema.names()
            return frame
        return None

    def _parse_any(
        self, block: str, stream: TextIO, schema: pl.Schema, line: int
    ) -> tuple[pl.DataFrame, int]:
        """A quoted cell may run on past the block. Short rows are filled up with blanks."""
        lines, rows, width, start = _lines(block), [], len(schema), 0
        later_lines = iter(lambda: read_lines(stream, 0), "")
        reader = _reader(chain(lines, later_lines), self.separator, self._padded, strict=True)
        try:
            while (start := reader.line_num) < len(lines):
                row = next(reader)
                if len(row) > width and FOOTNOTE.match(row[0]):
                    row = [self.separator.join(row)]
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


def _count(text: str, mark: str) -> int:
    """Several times sooner than `str.count`, where the mark is common."""
    return int(np.count_nonzero(np.frombuffer(text.encode(), np.uint8) == ord(mark)))


def _with_quotes_closed(block: str, stream: TextIO) -> str:
    """With the few more lines that end a quoted cell, if the block stops inside one."""
    lines, is_open = [block], '"' in block and _count(block, '"') % 2
    while is_open and len(lines) < _CELL_LINES and (line := read_lines(stream, 0)):
        lines.append(line)
        is_open = line.count('"') % 2 == 0
    return "".join(lines)


def _quotes_whole_cells(text: bytes, separator: str) -> bool:
    """Whether quotes open only where a cell starts, and close only where it ends."""
    if b"\r" in text and text.count(b"\r") != text.count(b"\r\n"):
        return False
    codes = np.frombuffer(text, np.uint8)
    quotes = np.flatnonzero(codes == ord('"'))
    beside = codes[quotes[::2] - 1].tobytes() + codes[quotes[1::2] + 1].tobytes()
    return not (len(quotes) % 2 or beside.translate(None, f'"\r\n{separator}'.encode()))


def _lines(text: str) -> list[str]:
    return io.StringIO(text, newline="").readlines()


def _reader(lines: Iterable[str], separator: str, padded: bool, strict: bool = False) -> Any:
    if separator == " ":
        lines, padded = (line.strip(" \r\n") + "\n" for line in lines), True
    return csv.reader(lines, delimiter=separator, skipinitialspace=padded, strict=strict)


def _head_rows(head: str, separator: str, padded: bool = True) -> list[list[str]]:
    rows: list[list[str]] = []
    with suppress(csv.Error):  # reading the whole file will say where
        rows.extend(islice(_reader(io.StringIO(head, newline=""), separator, padded), HEAD_ROWS))
    if not rows and head:
        raise ValueError(f"a cell is over the limit of {MAX_CELL_CHARACTERS:,} characters")
    return rows


def _find_separator(head: str) -> str:
    """The one that splits most of the rows, and splits them most evenly."""
    lines = re.split(r"\r\n?|\n", head, maxsplit=HEAD_ROWS)[:HEAD_ROWS]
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
    return (
        " "
        if body and all(len(row) > 1 and all(map(_NUMBER.fullmatch, row)) for row in body)
        else ","
    )


def _check_cell_sizes(frame: pl.DataFrame) -> None:
    for longest in frame.select(pl.all().str.len_bytes().max()):
        if (longest.item() or 0) > MAX_CELL_CHARACTERS:
            limit = f"{MAX_CELL_CHARACTERS:,} characters"
            raise ValueError(f"a cell of column {longest.name!r} is over the limit of {limit}")
