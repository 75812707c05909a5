"""The first step of a scan or a study: a source's sample, and what in it may be learnt from."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from outvote.core.cluster import has_cluster
from outvote.core.seeds import Seed
from outvote.default.detector import Detector
from outvote.io.sampling import pick
from outvote.io.settings import GROUP_COLUMN, RESULT_COLUMNS
from outvote.io.source import Sample, Source, naming
from outvote.scanning.labels import Label
from outvote.table.names import match_names
from outvote.table.numbers import find_decimal
from outvote.table.spelling import Spelling


@dataclass(frozen=True)
class Intake:
    source: Source
    sample: Sample
    columns: list[str]
    label: Label | None

    @classmethod
    def of(cls, source: Source, label: str | None, seed: Seed, spelling: Spelling | None) -> Self:
        """Without a `label`, an npz file's `y` is one."""
        sample = source.sample(seed, spelling)
        columns = sample.cells[:1].frame().columns
        if label is None and "y" in columns and _is_npz(source):
            label = "y" if sample.cells.frame()["y"].n_unique() > 1 else None
        with naming(source.name):
            return cls(
                source, sample, columns, None if label is None else Label.parse(label, columns)
            )

    @property
    def is_whole(self) -> bool:
        return len(self.sample.cells) == self.sample.total

    @property
    def is_shared(self) -> bool:
        """Whether it is in parts, which a cluster's workers read for themselves."""
        return not self.is_whole and self.source.shared is not None and has_cluster()

    def readable(self) -> np.ndarray:
        """The sample's rows that a detector was given, once it has read them."""
        return np.delete(np.arange(len(self.sample.cells)), list(self.source.problems))

    def cells_at(self, rows: np.ndarray) -> pl.DataFrame:
        """Ascending rows of the whole input."""
        if self.is_whole:
            return self.sample.cells[rows].frame()
        shared = self.source.shared
        return shared.rows_at(rows) if shared else pick(self.source.parts(), rows)

    def keep_out(self, detector: Detector, ids: Iterable[str]) -> None:
        """Nothing is learnt from these columns, the label, or the results of an earlier scan."""
        asked = dict(detector.columns or {}) | dict.fromkeys(ids, "id")
        kinds = dict(zip(match_names(asked, self.columns), asked.values(), strict=True))
        if set(RESULT_COLUMNS) <= set(self.columns):
            kinds |= dict.fromkeys({*RESULT_COLUMNS, GROUP_COLUMN} & {*self.columns}, "ignore")
        if self.label:
            kinds[self.label.column] = "ignore"
        detector.set_params(columns=kinds or None)
        if detector.decimal is None and self.source.style.separator == ";":
            # Semicolons are written where commas mark decimals, so 1,250 is in doubt too.
            used = (
                c for c in self.sample.cells.frame() if kinds.get(c.name) not in ("ignore", "id")
            )
            find_decimal(used, None, doubted=".,")


def _is_npz(source: Source) -> bool:
    return any(path.suffix.lower() == ".npz" for path in source.paths[:1])
