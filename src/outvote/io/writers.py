"""Writing rows with their results, a part at a time."""

import codecs
import gzip
import io
import os
import shutil
import tempfile
from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any, BinaryIO

import polars as pl

from outvote.core.atomic import replacing
from outvote.core.stores import address_of, check_writable, download, shown
from outvote.io.cells import as_written
from outvote.io.formulas import guarded
from outvote.io.style import Style
from outvote.io.xlsx import write_xlsx

FORMATS = (".csv", ".tsv", ".csv.gz", ".tsv.gz", ".parquet", ".xlsx", ".jsonl")


def output_format(path: Path) -> str:
    found = [each for each in FORMATS if path.name.lower().endswith(each)]
    if not found:
        raise ValueError(
            f"{shown(path)}: the output's name must end in one of {', '.join(FORMATS)}"
        )
    return found[0]


def check_outputs(
    outputs: Iterable[Path | None], inputs: Iterable[Path], nameless: Iterable[os.stat_result] = ()
) -> None:
    """Refuse, before any work, what could not be written or would overwrite something in use."""
    chosen = [path for path in outputs if path is not None]
    inputs = set(inputs)
    stats = [*nameless, *(path.stat() for path in inputs if path.exists())]
    in_use = {(stat.st_dev, stat.st_ino) for stat in stats}
    for index, path in enumerate(chosen):
        name, status = shown(path), path.stat() if path.exists() else None
        if path in inputs or (status and (status.st_dev, status.st_ino) in in_use):
            raise ValueError(f"{name} is an input, and would be overwritten; choose another name")
        if path.resolve() in [each.resolve() for each in chosen[:index]]:
            raise ValueError(f"{name} is named for two outputs")
        if address := address_of(path):
            check_writable(address)
        elif path.is_dir():
            raise ValueError(f"{path} is a folder; name a file")
        elif not (path.resolve().parent.is_dir() and os.access(path.resolve().parent, os.W_OK)):
            raise ValueError(f"{path}: its folder does not exist, or cannot be written to")


def write_table(
    path: Path, parts: Iterable[pl.DataFrame], style: Style, has_header: bool = True
) -> None:
    kind = output_format(path)
    with replacing(path) as file:
        if kind == ".parquet":
            _write_parquet(file, parts, path)
        elif kind == ".xlsx":
            write_xlsx(file, parts, path, style)
        elif kind == ".jsonl":
            for part in parts:
                file.write(pl.DataFrame([*map(_for_json, part)]).write_ndjson().encode())
        else:
            with (
                gzip.GzipFile("", "wb", 4, file)
                if kind.endswith(".gz")
                else nullcontext(file) as out
            ):
                own = style._replace(separator="\t") if ".tsv" in kind else style
                _write_csv(out, parts, own, has_header)


def join_tables(path: Path, pieces: Sequence[Path]) -> None:
    """One file from several of its format, of which only the first has a header."""
    with replacing(path) as file, tempfile.TemporaryDirectory(prefix="outvote-") as folder:
        copies = (download(own, Path(folder)) if (own := address_of(e)) else e for e in pieces)
        if output_format(path) == ".parquet":
            _join_parquet(file, copies, path)
            return
        for each in copies:  # gzip, too, reads on from one member to the next
            with each.open("rb") as piece:
                shutil.copyfileobj(piece, file)


def _for_json(column: pl.Series) -> pl.Series:
    """JSON has neither bytes nor infinity, and polars would write null for the latter."""
    infinite = column.dtype.is_float() and column.is_infinite().any()
    return as_written(column) if infinite or "Binary" in str(column.dtype) else column


def _inert(column: pl.Series) -> pl.Series:
    if column.dtype.is_numeric() or column.dtype in (pl.Boolean, pl.Date, pl.Datetime, pl.Time):
        return column
    return guarded(as_written(column))


def _write_csv(file: Any, parts: Iterable[pl.DataFrame], style: Style, has_header: bool) -> None:
    options: dict[str, Any] = {"separator": style.separator, "include_header": False}
    options["decimal_comma"] = style.separator == ";" and style.spelling.decimal == ","
    for index, part in enumerate(parts):
        if has_header and not index:
            names = pl.DataFrame([_inert(pl.Series(part.columns)).to_list()], orient="row")
            file.write(codecs.BOM_UTF8 * style.bom + names.write_csv(**options).encode())
        file.write(pl.DataFrame([*map(_inert, part)]).write_csv(**options).encode())


def _write_parquet(file: BinaryIO, parts: Iterable[pl.DataFrame], path: Path) -> None:
    beside = None if address_of(path) else path.parent
    with tempfile.TemporaryDirectory(".partial", f".{path.name[:100]}.", beside) as folder:
        pieces: list[Path] = []
        for part in parts:
            pieces.append(Path(folder, f"{len(pieces)}.parquet"))
            part.write_parquet(piece := io.BytesIO(), compression="uncompressed", statistics=False)
            pieces[-1].write_bytes(piece.getbuffer())
        _join_parquet(file, pieces, path)


def _join_parquet(file: BinaryIO, pieces: Iterable[Path], path: Path) -> None:
    scans = [pl.scan_parquet(piece, glob=False, hive_partitioning=False) for piece in pieces]
    try:
        pl.concat(scans, how="vertical_relaxed", parallel=False).sink_parquet(file)
    except pl.exceptions.PolarsError as error:  # how it reports a full disk
        raise OSError(f"{path}: {error}") from error
