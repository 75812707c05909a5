"""The rows that have been seen, to be read again a column at a time."""

import tempfile
import weakref
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import polars as pl

from outvote.stats.testing import minority
from outvote.table.column import Feature
from outvote.table.kinds.number import Number
from outvote.table.kinds.time import Date
from outvote.table.table import Table
from outvote.table.text import as_levels, as_text
from outvote.table.times import utc_offsets

NO_ENTITY = np.uint64(0)
ROW_NUMBER = Number("row", decimals=0)  # from 1. It is no column, so it is known by its identity.


class Spool:
    """A whole table stays where it is. The parts of a large one wait in a private folder."""

    def __init__(self, names: list[str], total: int) -> None:
        self.total, self._names = total, names
        self._whole: Table | None = None
        self._folder: tempfile.TemporaryDirectory[str] | None = None
        self._paths: list[Path] = []

    def add(self, part: Table) -> None:
        self._spelling, frame = part.spelling, part.frame(self._names)
        if len(part) == self.total:
            self._whole = Table(frame, part.spelling)
            return
        if self._folder is None:
            self._folder = tempfile.TemporaryDirectory(prefix="outvote-")
            weakref.finalize(self, self._folder.cleanup)
        self._paths.append(Path(self._folder.name, f"{len(self._paths)}.parquet"))
        with self._paths[-1].open("wb") as file:
            frame.write_parquet(file, compression="lz4", statistics=False)

    def close(self) -> None:
        if self._folder:
            self._folder.cleanup()

    def values(self, feature: Feature) -> np.ndarray:
        """NaN for a blank or a word."""
        if feature is ROW_NUMBER:
            return np.arange(1.0, self.total + 1)
        values = np.concatenate([part.values(feature) for part in self._parts([feature.column])])
        values[np.isinf(values)] = np.nan
        return values

    def times(self, feature: Feature) -> np.ndarray:
        """As `values`, with NaN for a stray, such as a reading whose year was mistyped.

        Strays are the few at either end that lie farther from the rest than the rest is long.
        """
        times = self.values(feature)
        ordered, few = np.sort(times[~np.isnan(times)]), minority(self.total)
        if len(ordered) > 4 * few and (length := ordered[-1 - few] - ordered[few]):
            gaps = np.flatnonzero(np.diff(ordered) > length) + 1
            first = gaps[gaps <= few].max(initial=0)
            stop = gaps[gaps >= len(ordered) - few].min(initial=len(ordered))
            times[(times < ordered[first]) | (times > ordered[stop - 1])] = np.nan
        return times

    def offsets(self, feature: Feature) -> np.ndarray:
        """The seconds by which each time's own clock is ahead of UTC, where it says."""
        if not isinstance(feature, Date):
            return np.zeros(self.total, np.int32)
        found = [utc_offsets(part.frame()[:, 0]) for part in self._parts([feature.column])]
        return np.nan_to_num(np.concatenate(found)).astype(np.int32)

    def keys(self, names: Sequence[str]) -> np.ndarray:
        """For each row, a hash of the entity that these columns name."""
        if not names:
            return np.ones(self.total, np.uint64)
        found = []
        for part in self._parts(names):
            cells = part.frame().hash_rows()
            firsts = cells.arg_unique()
            keys = keys_of(_labels(part.frame()[firsts]))
            found.append(cells.replace_strict(cells.gather(firsts), keys).to_numpy())
        return np.concatenate(found)

    def labels(self, names: Sequence[str], rows: np.ndarray) -> list[str]:
        """What these rows call their entities."""
        if not (names and len(rows)):
            return [""] * len(rows)
        return _labels(self.take(rows, names).frame()).to_list()

    def take(self, rows: np.ndarray, names: Sequence[str] | None = None) -> Table:
        order, start, found = np.argsort(rows), 0, []
        for part in self._parts(names):
            first, stop = rows.searchsorted([start, start + len(part)], sorter=order)
            found.append(part.frame()[rows[order[first:stop]] - start])
            start += len(part)
        return Table(pl.concat(found, how="vertical_relaxed")[np.argsort(order)], self._spelling)

    def _parts(self, names: Sequence[str] | None) -> Iterator[Table]:
        if self._whole is not None:
            frame = self._whole.frame()
            yield Table(frame[list(names)] if names else frame, self._spelling)
        for path in self._paths:
            own = pl.scan_parquet(path, glob=False, hive_partitioning=False)
            yield Table(
                own.select(pl.selectors.by_name(names) if names else pl.all()).collect(),
                self._spelling,
            )


def keys_of(labels: pl.Series) -> np.ndarray:
    """Equal for the spellings of one label. Never saved, since polars may change its hash."""
    levels = as_levels(labels)
    return np.where(levels.is_null(), NO_ENTITY, levels.hash().to_numpy() | np.uint64(1))


def _labels(cells: pl.DataFrame) -> pl.Series:
    texts = pl.DataFrame([as_text(column) for column in cells])
    return texts.select(pl.concat_str(pl.all(), separator=" / ")).to_series()
