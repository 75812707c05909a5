"""Scoring a large table a part at a time: here or on a cluster, and resuming after a stop."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from outvote.auto.detector import Detector
from outvote.core.cluster import spread
from outvote.core.model_file import fingerprint
from outvote.core.progress import progress
from outvote.io.checkpoints import Checkpoints, digest
from outvote.io.collector import Collector
from outvote.io.source import TableSource


class _Part(NamedTuple):
    start: int
    rows: pl.DataFrame
    key: str  # a digest of the rows and the model


def score_parts(
    source: TableSource, detector: Detector, collector: Collector, checkpoints: Checkpoints
) -> list[str]:
    """Fill the collector. Returns notes on what an interrupted run had left."""
    model = fingerprint(detector.model_)

    def collect(part: _Part, scores: np.ndarray) -> None:
        collector.add(part.start, part.rows, scores)
        advance(len(scores))

    def finish(part: _Part, scores: np.ndarray) -> None:
        checkpoints.put(part.key, scores)
        collect(part, scores)

    def unfinished() -> Iterator[_Part]:
        start = 0
        for rows in source.parts():
            collector.note_labels(rows)
            key = digest(model, pl.__version__, rows.schema, rows.hash_rows().to_numpy())
            if (scores := checkpoints.get(key)) is None:
                yield _Part(start, rows, key)
            else:
                collect(_Part(start, rows, key), scores)
            start += len(rows)

    with progress("Scoring", len(collector.scores)) as advance:
        spread(_score, detector, unfinished(), 1, finish)
    notes = []
    if checkpoints.reused:
        notes.append(f"resumed: {checkpoints.reused} parts were already scored")
    if checkpoints.stale:
        changed = "the model or the input changed since an interrupted run"
        notes.append(f"{changed}, so {checkpoints.stale} parts were redone")
    return notes


def _score(detector: Detector, part: _Part) -> np.ndarray:
    return detector.outlier_score(part.rows)
