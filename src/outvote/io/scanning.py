"""Fitting on an input and scoring all of it, in memory that does not grow with its cells."""

import os
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from outvote.auto.detector import Detector
from outvote.auto.inputs import embed
from outvote.auto.wrapping import wrap_for_images, wrap_for_table
from outvote.core.cutoff import share_threshold
from outvote.core.seeds import generator, sample_rows
from outvote.features.table.schema import match_names
from outvote.io.checkpoints import Checkpoints
from outvote.io.collector import Collector
from outvote.io.findings import MAX_EXPLAINED, RESULT_COLUMNS, SAMPLED, SHOWN, Findings, Rows
from outvote.io.inputs import ImageSource, open_input
from outvote.io.labels import Label, measure
from outvote.io.parts import score_parts
from outvote.io.source import TableSource, format_suffix, naming
from outvote.io.writers import check_outputs, output_format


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
    return _examine_table(source, detector, fit, label, checkpoints or Checkpoints(None))


def _examine_table(
    source: TableSource, detector: Detector, fit: bool, label: str | None, checkpoints: Checkpoints
) -> Findings:
    table, total = source.sample(detector.random_state if fit else 0)
    assert isinstance(table.data, pl.DataFrame)
    with naming(source.name):
        known = choose_label(label, source, table.data)
        if fit:
            keep_out_of_features(detector, table.data.columns, known)
            detector.fit(table)
        elif not isinstance(detector, Detector):
            detector = wrap_for_table(detector, table, [known.column] if known else [])
        reader = detector.spelled_like(table)
    collector, notes = Collector(total, known, table.data.width), source.notes
    if len(table) == total:
        collector.add(0, table.data, reader.outlier_scores_ if fit else reader.outlier_score(table))
        collector.note_labels(table.data)
    else:
        notes += score_parts(source, reader, collector, checkpoints)
    if fit and len(table) < total:
        notes.append(f"learnt from a uniform sample of the {total:,} rows")
        if detector.contamination != "auto":
            threshold = share_threshold(collector.scores, detector.contamination)
            detector.threshold_ = reader.threshold_ = threshold
    oddest = collector.oddest(reader.threshold_)
    reasons = reader.explain(oddest.inputs)
    findings = Findings(
        source, reader, collector.scores, oddest, reasons, collector.sample(), notes
    )
    if known:
        findings.accuracy = measure(known, pl.concat(collector.labels), collector.scores)
    _note_floods(findings)
    return findings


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
        vectors = embed(source.images, embedder)
        own = detector.fit(vectors).outlier_scores_ if fit else detector.outlier_score(vectors)
    problems = dict(sorted(getattr(source.images, "problems", {}).items()))
    readable = np.setdiff1d(np.arange(len(source.images)), list(problems))
    scores = np.full(len(source.images), np.nan)
    scores[readable] = own

    def rows(chosen: np.ndarray) -> Rows:
        return Rows(readable[chosen], source.frame[readable[chosen]], vectors[chosen])

    count = np.clip((own > detector.threshold_).sum(), SHOWN, MAX_EXPLAINED)
    oddest = rows(np.argsort(-own, kind="stable")[:count])
    reasons, sample = (
        detector.explain(oddest.inputs),
        rows(sample_rows(generator(0), len(own), SAMPLED)),
    )
    findings = Findings(source, detector, scores, oddest, reasons, sample, [*source.notes])
    if known:
        findings.accuracy = measure(known, source.frame[known.column], scores)
    if problems:
        findings.problems = problems
        findings.notes.append(f"could not read {len(problems):,} of the images")
    return findings


def _note_floods(findings: Findings) -> None:
    if findings.flagged > len(findings.reasons):
        findings.notes.append(f"only the {len(findings.reasons):,} oddest rows are given a reason")
    if findings.flagged >= 10 and findings.flagged > findings.scored / 2:
        blamed = Counter(reasons[0].columns[0] for reasons in findings.reasons[: findings.flagged])
        ((column, count),) = blamed.most_common(1)
        if count > blamed.total() / 2:
            findings.notes.append(
                f"most rows are flagged for the column {column!r}; if it is only bookkeeping, "
                f"scan the training file again with --ignore {column!r}"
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
    if set(RESULT_COLUMNS) <= set(columns):
        kinds |= dict.fromkeys(RESULT_COLUMNS, "ignore")
    if label:
        kinds[label.column] = "ignore"
    detector.columns = kinds
