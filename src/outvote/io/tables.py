"""A table in one file or in many, read a bounded part at a time."""

import glob
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import polars as pl

from outvote.core.progress import progress
from outvote.core.seeds import Seed, generator
from outvote.io.delimited import DelimitedFile
from outvote.io.excel import ExcelFile
from outvote.io.files import TableFile
from outvote.io.settings import ReadOptions
from outvote.io.source import Sample, Source, naming
from outvote.io.typed import ArrayFile, JsonFile, ParquetFile
from outvote.io.writers import CsvStyle
from outvote.table.frames import with_plain_names
from outvote.table.names import match_names
from outvote.table.spelling import Spelling
from outvote.table.table import Table, count_values

COMPRESSIONS = (".gz", ".bz2", ".xz", ".zst", ".zip")
READERS: dict[str, type[TableFile]] = {
    **dict.fromkeys([".csv", ".tsv", ".tab"], DelimitedFile),
    **dict.fromkeys([".parquet", ".pq"], ParquetFile),
    **dict.fromkeys([".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"], ExcelFile),
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], JsonFile),
    **dict.fromkeys([".npy", ".npz"], ArrayFile),
}
_MEMORY_CELLS = 5_000_000  # a smaller table is read once and kept; a larger one is sampled
_LEAST_SAMPLE = 1000
_MOST_COUNTED = 2_000_000  # distinct values of one column


def format_suffix(path: Path) -> str:
    """The suffix that names the format, under any that names a compression."""
    return (path.with_suffix("") if path.suffix.lower() in COMPRESSIONS else path).suffix.lower()


def list_files(pattern: str | Path) -> list[Path]:
    """One file, a folder's files at any depth, or a glob's. Hidden files are left out."""
    path = Path(pattern)
    if path.is_dir():
        found = [each for each in path.rglob("*") if each.is_file()]
        hidden = [any(p.startswith(".") for p in each.relative_to(path).parts) for each in found]
        return sorted(each for each, skip in zip(found, hidden, strict=True) if not skip)
    if path.exists():
        return [path]
    matches = [Path(each) for each in glob.glob(str(pattern), recursive=True)]  # noqa: PTH207
    if not any(each.is_file() for each in matches):
        raise FileNotFoundError(f"{pattern}: no such file")
    return sorted(each for each in matches if each.is_file())


class TableSource(Source):
    """Files with the same columns, as one table. Folders named `key=value` add a column."""

    def __init__(
        self, paths: list[Path], options: ReadOptions, name: str, root: Path | None = None
    ) -> None:
        super().__init__(name, paths)
        self._root = root
        self.files = [
            READERS.get(format_suffix(path), DelimitedFile)(path, options) for path in paths
        ]
        self._kept: list[pl.DataFrame] | None = None
        self._stamps = self._stamp()

    @property
    def notes(self) -> list[str]:
        several = len(self.files) > 1
        own = [f"{f.path}: " * several + note for f in self.files for note in f.notes.values()]
        return [*self.remarks, *own]

    @property
    def style(self) -> CsvStyle:
        file = self.files[0]
        return CsvStyle(file.separator if file.separator in ",;|" else ",", bom=file.wants_bom)

    def parts(self) -> Iterator[pl.DataFrame]:
        if self._kept is not None:
            yield from self._kept
            return
        kept, cells, columns = list[pl.DataFrame](), 0, None
        for file in self.files:
            with naming(file.path if len(self.files) > 1 else self.name):
                for part in map(with_plain_names, filter(len, file.parts())):
                    part = part.with_columns(**self._partition_values(file.path, part))
                    columns = columns or part.columns
                    part = _aligned(part, columns)
                    cells += part.height * part.width
                    kept = [*kept, part] if cells <= _MEMORY_CELLS else []
                    yield part
        if not cells:
            raise ValueError(f"{self.name}: it has no rows")
        if self._stamp() != self._stamps:
            raise ValueError(f"{self.name} changed while it was being read")
        self._kept = [pl.concat(kept, how="vertical_relaxed")] if kept else None

    def sample(self, seed: Seed, spelling: Spelling | None) -> Sample:
        rng, total = generator(seed), 0
        held, keys = list[pl.DataFrame](), np.empty(0)
        bar = 1.0  # a row stays in the sample while its random key is among the lowest
        with progress("Reading", None) as advance:
            for part in self.parts():
                new, total = rng.random(len(part)), total + len(part)
                held, keys = [*held, compact(part.filter(new < bar))], np.r_[keys, new[new < bar]]
                size = max(_LEAST_SAMPLE, min(_MEMORY_CELLS // 2 // part.width, 100_000))
                if total * part.width > _MEMORY_CELLS and len(keys) > size:
                    bar = np.partition(keys, size)[size]
                    held = [compact(pl.concat(held, how="vertical_relaxed").filter(keys < bar))]
                    keys = keys[keys < bar]
                advance(len(part))
        frame = pl.concat(held, how="vertical_relaxed")
        table = Table(frame, spelling, self._count_all if len(frame) < total else None)
        return Sample(table, table, total)

    def _count_all(self, names: list[str]) -> list[pl.DataFrame]:
        totals: dict[str, pl.DataFrame] = {}
        for part in self.parts() if names else ():
            for name in names:
                counts = count_values(part[name]).cast({"count": pl.Int64})
                counts = (
                    pl.concat([totals.get(name, counts.clear()), counts]).group_by("value").sum()
                )
                if len(counts) > _MOST_COUNTED:
                    counts = counts.top_k(_MOST_COUNTED // 2, by=["count", "value"])
                totals[name] = compact(counts)
        return [totals[name] for name in names]

    def _partition_values(self, path: Path, part: pl.DataFrame) -> dict[str, pl.Expr]:
        folders = path.relative_to(self._root).parts[:-1] if self._root else ()
        pairs = (unquote(folder).split("=", 1) for folder in folders if "=" in folder)
        return {key: pl.lit(value) for key, value in pairs if key not in part.columns}

    def _stamp(self) -> list[tuple[int, int]]:
        return [(each.st_size, each.st_mtime_ns) for each in map(Path.stat, self.paths)]


def _aligned(part: pl.DataFrame, columns: list[str]) -> pl.DataFrame:
    if part.columns == columns:
        return part
    found = match_names(columns, part.columns)
    if extra := [name for name in part.columns if name not in found]:
        raise ValueError(f"it has a column {extra[0]!r} that the first file lacks")
    return pl.DataFrame({name: part[own] for name, own in zip(columns, found, strict=True)})


def compact(frame: pl.DataFrame) -> pl.DataFrame:
    """A few rows picked from a part would otherwise keep all of the part's text alive."""
    return frame.with_columns(pl.col(pl.String) + "")
