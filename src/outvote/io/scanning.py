"""Fitting on an input and scoring all of it, in memory that does not grow with its cells."""

import os
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from outvote.auto.detector import Detector
from outvote.auto.inputs import Embedded, embed
from outvote.auto.wrapping import wrap_for_images, wrap_for_table
from outvote.core.cluster import spread
from outvote.core.cutoff import share_threshold
from outvote.core.model_file import fingerprint
from outvote.core.progress import progress
from outvote.core.seeds import generator
from outvote.features.table.schema import match_names
from outvote.io.checkpoints import Checkpoints, digest
from outvote.io.findings import RESULT_COLUMNS, Findings, Rows
from outvote.io.inputs import ImageSource, open_input
from outvote.io.labels import Label, measure
from outvote.io.source import TableSource, compact, format_suffix, naming
from outvote.io.writers import check_outputs, output_format

MAX_EXPLAINED = 10_000  # flagged rows beyond so many get no reason
SHOWN = 200  # rows that are explained whether flagged or not
_SAMPLE = 2000
_MOST_HELD_CELLS = 5_000_000


def score_files(
    detector: Detector, source: str | os.PathLike[str], output: str | os.PathLike[str] | None = None
) -> np.ndarray:
    """The scores of a file, a folder or a glob of any size. It works as `outvote score` does."""
    target = None if output is None else Path(output)
    with open_input(os.fspath(source)) as opened:
        if target:
            output_format(target)
            check_outputs([target], opened.paths)
        checkpoints = checkpoints_for(target)
        findings = examine(opened, detector, checkpoints=checkpoints)
        if target:
            findings.write(target)
        checkpoints.clear()
    return findings.scores


def checkpoints_for(output: Path | None) -> Checkpoints:
    return Checkpoints(output and output.with_name(f".{output.name[:200]}.parts"))


def examine(
    source: TableSource | ImageSource,
    detector: Detector,
    *,
    fit: bool = False,
    label: str | None = None,
    checkpoints: Checkpoints | None = None,
) -> Findings:
    """Score every row, and explain the oddest. With `fit`, learn from the input first."""
    if isinstance(source, ImageSource):
        return _examine_images(source, detector, fit, label)
    table, total = source.sample(detector.random_state if fit else 0)
    assert isinstance(table.data, pl.DataFrame)
    with naming(source.name):
        known = choose_label(label, source, table.data)
        if fit:
            keep_out_of_features(detector, table.data.columns, known)
            detector.fit(table)
        elif not isinstance(detector, Detector):
            detector = wrap_for_table(detector, table, [known.column] if known else [])
    collector = _Collector(total, known, table.data.width)
    notes = []
    if len(table) == total:
        with naming(source.name):
            scores = detector.outlier_scores_ if fit else detector.outlier_score(table)
        collector.add(0, table.data, scores)
        collector.note_labels(table.data)
    else:
        notes = _score_parts(
            source, detector.spelled_like(table), collector, checkpoints or Checkpoints(None)
        )
        notes += [f"learnt from a uniform sample of the {total:,} rows"] * fit
        if fit and detector.contamination != "auto":
            detector.threshold_ = share_threshold(collector.scores, detector.contamination)
    oddest, sample = collector.rows(detector.threshold_)
    reader = detector.spelled_like(table)
    accuracy = known and measure(known, pl.concat(collector.labels), collector.scores)
    reasons = reader.explain(oddest.inputs)
    findings = Findings(
        source, reader, collector.scores, oddest, reasons, sample, source.notes + notes, accuracy
    )
    findings.notes += _flood_notes(findings)
    if findings.flagged > len(reasons):
        findings.notes.append(f"only the {len(reasons):,} oddest rows are given a reason")
    return findings


def _flood_notes(findings: Findings) -> list[str]:
    """When most rows are flagged for one column, that column has changed, and not the rows."""
    blamed = Counter(reasons[0].columns[0] for reasons in findings.reasons[: findings.flagged])
    if findings.flagged < max(10, findings.scored / 2 + 1):
        return []
    ((column, count),) = blamed.most_common(1)
    advice = f"if it is only bookkeeping, scan the training file again with --ignore {column!r}"
    return [f"most rows are flagged for the column {column!r}; {advice}"] * (
        2 * count > blamed.total()
    )


def choose_label(label: str | None, source: Any, frame: pl.DataFrame) -> Label | None:
    """The label that was asked for, or else an npz file's `y`."""
    if label is not None:
        return Label.parse(label, frame.columns)
    has_y = format_suffix(source.paths[0]) == ".npz" and "y" in frame.columns
    return Label("y") if has_y and frame["y"].n_unique() > 1 else None


def keep_out_of_features(detector: Detector, columns: list[str], label: Label | None) -> None:
    """Neither the label nor the results of an earlier scan may be learnt from."""
    asked = detector.columns or {}
    kinds = dict(zip(match_names(asked, columns), asked.values(), strict=True))
    earlier = RESULT_COLUMNS if set(RESULT_COLUMNS) <= set(columns) else ()
    detector.columns = kinds | dict.fromkeys(
        [*earlier, *([label.column] if label else [])], "ignore"
    )


class _Collector:
    """Gathers all scores and labels, but the cells of only the oddest rows and of a sample."""

    def __init__(self, total: int, label: Label | None, width: int) -> None:
        self.scores, self.labels, self._label = np.empty(total), list[pl.Series](), label
        self._most = min(MAX_EXPLAINED, max(SHOWN, _MOST_HELD_CELLS // width))
        wanted = min(_SAMPLE, max(SHOWN, _MOST_HELD_CELLS // 5 // width))
        self._sampled = np.sort(generator(0).choice(total, min(wanted, total), replace=False))
        self._positions, self._cells = np.empty(0, int), list[pl.DataFrame]()

    def add(self, start: int, part: pl.DataFrame, scores: np.ndarray) -> None:
        """Parts may come in any order."""
        self.scores[start : start + len(part)] = scores
        positions = np.r_[self._positions, start : start + len(part)]
        kept = np.isin(positions, self._sampled)
        kept[np.lexsort((positions, -self.scores[positions]))[: self._most]] = True
        cells = pl.concat([*self._cells, part], how="vertical_relaxed").filter(kept)
        self._positions, self._cells = positions[kept], [compact(cells)]

    def note_labels(self, part: pl.DataFrame) -> None:
        """In the order of the rows."""
        if self._label:
            self.labels.append(part[self._label.column].cast(pl.String).cast(pl.Categorical))

    def rows(self, threshold: float) -> tuple[Rows, Rows]:
        scores = self.scores[self._positions]
        count = int(np.clip((scores > threshold).sum(), SHOWN, self._most))
        chosen = (
            np.lexsort((self._positions, -scores))[:count],
            np.isin(self._positions, self._sampled).nonzero()[0],
        )
        oddest, sample = (
            Rows(self._positions[at], self._cells[0][at], self._cells[0][at]) for at in chosen
        )
        return oddest, sample


def _score_part(detector: Detector, job: tuple[int, pl.DataFrame, str]) -> np.ndarray:
    return detector.outlier_score(job[1])


def _score_parts(
    source: TableSource, detector: Detector, collector: _Collector, checkpoints: Checkpoints
) -> list[str]:
    """Returns notes on what an interrupted run had left."""
    model = fingerprint(detector.model_)

    def finish(job: tuple[int, pl.DataFrame, str], scores: np.ndarray) -> None:
        checkpoints.put(job[2], scores)
        collector.add(*job[:2], scores)
        advance(len(scores))

    def unfinished() -> Iterator[tuple[int, pl.DataFrame, str]]:
        start = 0
        for part in source.parts():
            collector.note_labels(part)
            key = digest(model, pl.__version__, part.schema, part.hash_rows().to_numpy())
            if (scores := checkpoints.get(key)) is None:
                yield start, part, key
            else:
                collector.add(start, part, scores)
                advance(len(scores))
            start += len(part)

    with progress("Scoring", len(collector.scores)) as advance:
        spread(_score_part, detector, unfinished(), 1, finish)
    reused, stale = checkpoints.reused, checkpoints.stale
    return [f"resumed: {reused} parts were already scored"] * bool(reused) + [
        f"the model or the input changed since an interrupted run, so {stale} parts were redone"
    ] * bool(stale)


def _examine_images(
    source: ImageSource, detector: Detector, fit: bool, label: str | None
) -> Findings:
    with naming(source.name):
        known = choose_label(label, source, source.frame)
        if not isinstance(detector, Detector):
            detector = wrap_for_images(detector, source.images)
        embedder = detector.embedding if fit else getattr(detector.model_, "embedder", None)
        if embedder is None:
            raise ValueError("this model was fitted on a table, and cannot score images")
        vectors: Embedded = embed(source.images, embedder)
        own = detector.fit(vectors).outlier_scores_ if fit else detector.outlier_score(vectors)
    problems = dict(sorted(getattr(source.images, "problems", {}).items()))
    readable = np.setdiff1d(np.arange(len(source.images)), list(problems))
    scores = np.full(len(source.images), np.nan)
    scores[readable] = own
    count = int(np.clip((own > detector.threshold_).sum(), SHOWN, MAX_EXPLAINED))
    chosen = (
        np.argsort(-own, kind="stable")[:count],
        np.arange(0, len(own), 1 + len(own) // _SAMPLE),
    )
    oddest, sample = (Rows(readable[at], source.frame[readable[at]], vectors[at]) for at in chosen)
    notes = source.notes + [f"could not read {len(problems):,} of the images"] * bool(problems)
    accuracy = known and measure(known, source.frame[known.column], scores)
    return Findings(
        source,
        detector,
        scores,
        oddest,
        detector.explain(oddest.inputs),
        sample,
        notes,
        accuracy,
        problems,
    )
