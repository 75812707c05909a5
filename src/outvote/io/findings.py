"""The result of scoring an input: what the terminal, the output file and the report all show."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from outvote.auto.detector import Detector
from outvote.auto.reasons import Reason
from outvote.core.progress import progress
from outvote.features.table.kinds import IDENTIFIER, RUNNING_NUMBER
from outvote.features.table.schema import Schema, match_names
from outvote.features.table.text import as_text
from outvote.io.inputs import ImageSource
from outvote.io.labels import Accuracy
from outvote.io.source import TableSource
from outvote.io.writers import CsvStyle, write_table

MAX_EXPLAINED = 10_000  # flagged rows beyond so many get no reason
SHOWN = 200  # rows that are explained whether flagged or not
SAMPLED = 2000  # rows that stand for the rest in a report
RESULT_COLUMNS = ("outlier_score", "outlier_rank", "is_outlier", "reason")


@dataclass
class Rows:
    """Some of the input's rows."""

    positions: np.ndarray
    cells: pl.DataFrame
    inputs: Any  # the same rows, as the detector takes them


@dataclass
class Findings:
    source: TableSource | ImageSource
    detector: Detector
    scores: np.ndarray  # of every row; NaN for an image that could not be read
    oddest: Rows  # the oddest first
    reasons: list[list[Reason]]  # for each of those
    sample: Rows  # evenly spread over the input
    notes: list[str]
    accuracy: Accuracy | None = None
    problems: dict[int, str] = field(default_factory=dict)

    @property
    def flagged(self) -> int:
        return int((self.scores > self.detector.threshold_).sum())

    @property
    def scored(self) -> int:
        return len(self.scores) - len(self.problems)

    @property
    def _schema(self) -> Schema | None:
        return getattr(self.detector.model_, "schema", None)

    def headline(self) -> str:
        noun = "row" if isinstance(self.source, TableSource) else "image"
        total = f"{self.scored:,} {noun}{'s' * (self.scored != 1)}"
        if not self.flagged:
            return f"no outliers in {total}"
        share = self.flagged / self.scored
        percent = f"{share:.1%}" if share >= 0.001 else f"{share:.3%}"
        return f"{self.flagged:,} outlier{'s' * (self.flagged > 1)} in {total} ({percent})"

    def naming_columns(self) -> list[str]:
        """A column that tells the rows apart, if there is one."""
        if isinstance(self.source, ImageSource):
            return self.source.frame.columns[:1] if "path" in self.source.frame.columns else []
        keys = [
            each.name for each in self.detector.columns_ if each.why in (IDENTIFIER, RUNNING_NUMBER)
        ]
        return [name for name in keys if name in self.oddest.cells.columns][:1]

    def cell_text(self, index: int, column: str) -> str:
        """A cell of one of the oddest rows."""
        cells = self.oddest.cells
        find = self._schema.find if self._schema else match_names
        return as_text(cells[find([column], cells.columns)[0]].slice(index, 1))[0] or ""

    def unreadable(self) -> list[tuple[str, str]]:
        return [(str(self.source.paths[index]), cause) for index, cause in self.problems.items()]

    def write(self, path: Path) -> None:
        """Every row, in its order and with its values, followed by `RESULT_COLUMNS`."""
        style = CsvStyle()
        if isinstance(self.source, TableSource):
            file, schema = self.source.files[0], self._schema
            separator = file.separator if file.separator in ",;|" else ","
            commas = (
                separator == ";"
                and schema
                and schema.spelled_like(self.sample.cells).decimal == ","
            )
            style = CsvStyle(separator, bool(commas), file.wants_bom)
        write_table(path, self._annotated(), style)

    def _annotated(self) -> Iterator[pl.DataFrame]:
        ordered = np.sort(self.scores)[: self.scored]
        told = zip(self.oddest.positions.tolist(), self.reasons, strict=True)
        texts = {
            at: " | ".join(map(str, own))
            for at, own in told
            if self.scores[at] > self.detector.threshold_
        }
        texts |= self.problems
        parts = self.source.parts() if isinstance(self.source, TableSource) else [self.source.frame]
        start = 0
        with progress("Writing", len(self.scores)) as advance:
            for part in parts:
                scores = self.scores[start : start + len(part)]
                own = pl.Series(scores).fill_nan(None)
                ranks = pl.Series(self.scored + 1 - ordered.searchsorted(scores, "right"))
                places = pl.int_range(start, start + len(part), eager=True)
                results = (
                    own,
                    ranks.set(own.is_null(), None),
                    own > self.detector.threshold_,
                    places.replace_strict(texts or {-1: ""}, default=None, return_dtype=pl.String),
                )
                yield _making_room(part).with_columns(
                    **dict(zip(RESULT_COLUMNS, results, strict=True))
                )
                start += len(part)
                advance(len(part))


def _making_room(part: pl.DataFrame) -> pl.DataFrame:
    """A column that already has a result's name is kept, under another."""
    for name in set(RESULT_COLUMNS) & set(part.columns):
        other = f"input_{name}"
        while other in part.columns:
            other = f"input_{other}"
        part = part.rename({name: other})
    return part
