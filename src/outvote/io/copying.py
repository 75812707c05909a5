"""A copy of an input that lacks some rows or has some cells changed, and is otherwise the same."""

import codecs
import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TextIO

import numpy as np
import polars as pl

from outvote.core.atomic import replacing
from outvote.core.progress import progress
from outvote.io.delimited import DelimitedFile
from outvote.io.formulas import guarded
from outvote.io.source import Source, naming
from outvote.io.streams import open_text
from outvote.io.style import Style
from outvote.io.writers import output_format, write_table

NO_CHANGES = pl.DataFrame(
    schema={"row": pl.Int64} | dict.fromkeys(["column", "value", "new"], pl.String)
)


def write_copy(
    source: Source,
    path: Path,
    style: Style,
    is_kept: np.ndarray,
    changes: pl.DataFrame | None = None,
) -> None:
    """`changes` has the `row`, `column`, old `value` and `new` text of cells, in the rows' order.

    A text file that stays one is copied line by line, with its encoding, quotes and title. Its
    notes and totals go only into a copy that is given `changes`, since that is the whole table.
    """
    if file := _same_text_file(source, path):
        with naming(source.name), replacing(path) as output:
            write = codecs.getwriter(file._encoding)(output).write
            try:
                for line in _lines(source, file, is_kept, changes):
                    write(line)
            except UnicodeEncodeError as error:
                lacking = error.object[error.start : error.end]
                raise ValueError(f"its encoding, {file._encoding}, has no {lacking!r}") from error
    else:
        write_table(
            path, _parts(source, is_kept, NO_CHANGES if changes is None else changes), style
        )


def typed_as(texts: pl.Series, dtype: pl.DataType) -> pl.Series:
    """Texts as cells of this type, with null for one that the type cannot hold."""
    with suppress(pl.exceptions.PolarsError):
        if dtype == pl.Boolean:
            truths = {"true": True, "false": False}
            return texts.str.to_lowercase().replace_strict(truths, default=None)
        if dtype == pl.Date:
            return texts.str.to_date("%F", strict=False)
        if dtype == pl.Time:
            return texts.str.to_time(strict=False)
        if isinstance(dtype, pl.Datetime):
            unit, zone = dtype.time_unit, dtype.time_zone
            return texts.str.to_datetime(time_unit=unit, time_zone=zone, strict=False)
        if dtype.is_numeric() or dtype in (pl.String, pl.Categorical, pl.Enum):
            return texts.cast(dtype, strict=False)
    return pl.Series(dtype=dtype).clear(len(texts))


def numbered_parts(source: Source) -> Iterator[tuple[int, pl.DataFrame]]:
    """Each part with its first row's number."""
    start = 0
    for part in source.parts():
        yield start, part
        start += len(part)


def _parts(source: Source, is_kept: np.ndarray, changes: pl.DataFrame) -> Iterator[pl.DataFrame]:
    with progress("Writing", len(is_kept)) as advance:
        for start, part in numbered_parts(source):
            inside = changes.filter(pl.col("row").is_between(start, start + len(part), "left"))
            for (name,), own in inside.group_by("column"):
                is_changed = np.isin(np.arange(len(part)), own["row"] - start)
                new = typed_as(own["new"], part[name].dtype).gather(
                    (is_changed.cumsum() - 1).clip(0)
                )
                part = part.with_columns(
                    new.zip_with(pl.Series(is_changed), part[name]).alias(name)
                )
            yield part.filter(is_kept[start : start + len(part)])
            advance(len(part))


def _same_text_file(source: Source, path: Path) -> DelimitedFile | None:
    """The source's one file, if it has all the columns and the format that `path` asks for."""
    file, *others = getattr(source, "files", [None])
    if others or not isinstance(file, DelimitedFile):
        return None
    is_whole = set(file.schema()) == set(source.style.untyped)  # folders may add columns
    separators = {".csv": ",;|", ".tsv": "\t"}.get(output_format(path), "")
    is_same = file.separator in separators or file.path.suffix.lower() == output_format(path)
    return file if is_whole and is_same and file.separator != " " else None


def _lines(
    source: Source, file: DelimitedFile, is_kept: np.ndarray, changes: pl.DataFrame | None
) -> Iterator[str]:
    """The file's records are matched with the rows that were read, to tell those from the rest."""
    places = {name: place for place, name in enumerate(file.schema())}
    numbers, names, old, new = (NO_CHANGES if changes is None else changes)[NO_CHANGES.columns]
    new = guarded(new).zip_with(guarded(old) == old, new)  # no formula appears where there was none
    pending = zip(numbers, names, new, strict=True)
    rows = (cells for part in source.parts() for cells in part.fill_null("").iter_rows())
    row, wanted, change = 0, next(rows, None), next(pending, None)
    with open_text(file.path, file._encoding) as stream, progress("Writing", None) as advance:
        for cells, record in _records(stream, file):
            if wanted is None or not (tuple(cells) == wanted or _reads_as(cells, wanted)):
                yield record * (changes is not None or not row)
                continue
            while change and change[0] == row:
                record = _with_cell(record, places[change[1]], change[2] or "", file)
                change = next(pending, None)
            yield record * bool(is_kept[row])
            row, wanted = row + 1, next(rows, None)
            if not row % 10_000:
                advance(10_000)
    if wanted is not None:
        raise ValueError(f"row {row + 1:,} cannot be copied as it is; write Parquet or xlsx")


def _records(stream: TextIO, file: DelimitedFile) -> Iterator[tuple[list[str], str]]:
    """Each record's cells, and its text with the line break."""
    taken: list[str] = []

    def lines() -> Iterator[str]:
        for line in iter(stream.readline, ""):
            taken.append(line)
            yield line

    for cells in csv.reader(lines(), delimiter=file.separator, skipinitialspace=file._padded):
        yield cells, "".join(taken)
        taken.clear()


def _reads_as(cells: list[str], row: tuple[str, ...]) -> bool:
    """Readers fill up a short row, and may drop spaces or the apostrophe that guards a formula."""
    pairs = zip([*cells, *[""] * len(row)], row, strict=False)
    return all(ours.lstrip(" '\ufeff") == theirs.lstrip(" '\ufeff") for ours, theirs in pairs)


def _with_cell(record: str, place: int, new: str, file: DelimitedFile) -> str:
    separator, padding = re.escape(file.separator), " *" if file._padded else ""
    cell = rf'(?:"(?:[^"]|"")*+"|[^{separator}\r\n]*+)'
    found = re.match(rf"(?:{padding}{cell}{separator}){{{place}}}{padding}({cell})", record)
    assert found
    is_alone = found[1] == record.rstrip("\r\n")  # and an empty line would be no row
    if (
        (found[1].startswith('"') and new)
        or re.search(rf'[{separator}"\r\n]', new)
        or (is_alone and not new)
    ):
        new = '"' + new.replace('"', '""') + '"'
    return record[: found.start(1)] + new + record[found.end(1) :]
