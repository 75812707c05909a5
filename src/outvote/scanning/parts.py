"""Scoring a large table a part at a time: here or on a cluster, and resuming after a stop."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from outvote.core.cluster import spread
from outvote.core.progress import progress
from outvote.default.detector import Detector
from outvote.scanning.checkpoints import Checkpoints, digest
from outvote.scanning.collector import Collector, Scored
from outvote.scanning.intake import Intake
from outvote.table.spelling import Spelling
from outvote.table.table import Table


class _Part(NamedTuple):
    start: int
    cells: pl.DataFrame
    key: str  # a digest of the cells and the model


def score_parts(
    intake: Intake,
    detector: Detector,
    sample: Any,
    checkpoints: Checkpoints,
    see: Callable[[Any], None] | None,
) -> Scored:
    """Every part is read with the spelling of the `sample`, which the detector has read.

    `see` is shown each part in its turn, as the detector reads it.
    """
    spelling = getattr(sample, "spelling", intake.sample.cells.spelling)
    collector, model = Collector(intake), digest(detector.fingerprint(), spelling, pl.__version__)

    def collect(part: _Part, scores: np.ndarray) -> None:
        collector.add(part.start, part.cells, scores)
        advance(len(scores))

    def finish(part: _Part, scores: np.ndarray) -> None:
        checkpoints.put(part.key, scores)
        collect(part, scores)

    def unfinished() -> Iterator[_Part]:
        start = 0
        for cells in intake.source.parts():
            collector.note_labels(cells)
            if see:
                see(detector.read(Table(cells, spelling)))
            part = _Part(start, cells, digest(model, cells.schema, cells.hash_rows().to_numpy()))
            if (scores := checkpoints.get(part.key)) is None:
                yield part
            else:
                collect(part, scores)
            start += len(cells)

    with progress("Scoring", intake.sample.total) as advance:
        spread(_score, (detector, spelling), unfinished(), 1, finish)
    return collector.finish(lambda cells: detector.read(Table(cells, spelling)), checkpoints.notes)


def _score(shared: tuple[Detector, Spelling | None], part: _Part) -> np.ndarray:
    detector, spelling = shared
    return detector.outlier_score(Table(part.cells, spelling))
