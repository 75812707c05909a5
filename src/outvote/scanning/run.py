"""`scan` and `score`, in memory that does not grow with an input's cells."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from outvote.checks.across import Setting, TableCheck
from outvote.checks.batches.gate import Gate
from outvote.checks.columns.check import ColumnFaults
from outvote.checks.columns.holes import Holes
from outvote.checks.duplicates.check import Duplicates
from outvote.checks.series.check import SeriesCheck
from outvote.checks.tables.check import Related
from outvote.core.atomic import Audience, only_for
from outvote.core.base import BaseDetector
from outvote.core.faults import reporting_bugs
from outvote.core.parallel import at_most, serial_blas
from outvote.default.detector import Detector
from outvote.default.model import Rows
from outvote.default.wrapping import wrap
from outvote.io.opening import open_source
from outvote.io.settings import RESULT_COLUMNS, ReadOptions
from outvote.io.source import Source, naming
from outvote.io.writers import output_format
from outvote.io.xlsx import check_size
from outvote.modelfile.container import load
from outvote.scanning.checkpoints import Checkpoints
from outvote.scanning.collector import Scored
from outvote.scanning.intake import Intake
from outvote.scanning.marks import Marks
from outvote.scanning.parts import score_parts
from outvote.scanning.resolve import resolve
from outvote.scanning.result import Scan
from outvote.scanning.reviewing import reviewed
from outvote.scanning.rules.blanks import BLANKS, Blanked
from outvote.scanning.rules.checking import find_breaches
from outvote.scanning.rules.file import Rules
from outvote.scanning.workers import placed, score_shared
from outvote.table.names import match_names
from outvote.table.numbers import Decimal
from outvote.table.spelling import Spelling
from outvote.table.table import Table
from outvote.table.times import DateOrder

_FURTHER_OUTPUTS: dict[str, Callable[[Scan, Path], None]] = {
    "changes": Scan.write_changes,
    "fix": Scan.write_fixed,
    "passing": Scan.write_passing,
    "flagged": Scan.write_flagged,
    "propose_rules": Scan.write_rules,
    "junit": Scan.write_junit,
    "markdown": Scan.write_markdown,
}
_NO_TABLES = "propose_rules", "junit", "markdown"
PathLike = str | os.PathLike[str]
OUTPUTS = "output", "cells", "report", *_FURTHER_OUTPUTS  # the options that name files to write
TABLE_CHECKS: list[type[TableCheck]] = [Gate, SeriesCheck, Duplicates, ColumnFaults, Holes, Related]


def scan(
    source: Any,
    *,
    ids: Iterable[str] = (),
    label: str | None = None,
    output: PathLike | None = None,
    cells: PathLike | None = None,
    report: PathLike | None = None,
    save: PathLike | None = None,
    feedback: PathLike | Iterable[PathLike] | None = None,
    rules: PathLike | None = None,
    **parameters: Any,
) -> Scan:
    """Learn what is usual in the source, and find what is not.

    Parameters
    ----------
    source : frame, array, or path
        A table or images: in memory, or as a file, a folder, a glob, a database's URL, or
        "-" for standard input.
    ids : list of str
        Columns that name the rows, and are not scored.
    label : str or None
        A column of known outliers, only to report accuracy. "column=a,b" names their values.
    output, cells, report, save : path or None
        Where to write the scored rows, the wrong cells, the report and the model. These are
        checked before any work is done, and a stopped run with an `output` resumes.
    feedback : path, list of paths, or None
        Files of marks from earlier reports, to learn from.
    rules : path or None
        A TOML file of what the table's owner states about it.
    **parameters
        `fix`, `changes`, `passing`, `flagged`, `propose_rules`, `junit` and `markdown` are further
        outputs: paths for the `Scan`'s methods that write those.
        Those of `Detector`; `encoding` and `sheet`, for a file; `table` or `query`, for a database.
        `entity` and `sequence` say whose each row is and what orders the rows: a column, "auto"
        or None.
    """
    reading = {name: parameters.pop(name) for name in ReadOptions._fields if name in parameters}
    options, further = _check_options(parameters), _further_outputs(parameters)
    detector, ids = Detector(**parameters), _listed(ids)

    def fit(intake: Intake, rules: Rules) -> tuple[Detector, Rows, np.ndarray | None]:
        detector.set_params(columns=rules.roles | dict(detector.columns or {}))
        intake.keep_out(detector, ids)
        detector.share_with(intake.source.audience)
        rows = detector.read(intake.sample.data)
        detector.fit(rows).memory_.update({BLANKS: rules.blanks} if rules.blanks else {})
        return detector, detector.read(rows), detector.outlier_scores_

    job = _Job(
        ids,
        label,
        _paths(output, cells, report, save),
        detector.random_state,
        detector.n_jobs,
        options,
        _reviews(feedback),
        _rules(rules),
        further,
    )
    return job.run(open_source(source, ReadOptions(**reading)), fit, None)


def score(
    model: BaseDetector | PathLike,
    source: Any,
    *,
    ids: Iterable[str] = (),
    label: str | None = None,
    output: PathLike | None = None,
    cells: PathLike | None = None,
    report: PathLike | None = None,
    feedback: PathLike | Iterable[PathLike] | None = None,
    rules: PathLike | None = None,
    decimal: Decimal | None = None,
    date_order: DateOrder | None = None,
    n_jobs: int | None = None,
    **reading: Any,
) -> Scan:
    """As `scan`, but by what a fitted detector or a model file has learnt.

    `decimal` and `date_order` are needed only where this source reads both ways, and differs
    from the training data.
    """
    files = [Path(model)] if isinstance(model, str | os.PathLike) else []
    fitted: Any = load(files[0]) if files else model
    if files or n_jobs is not None:  # a file's own setting was for the machine that wrote it
        fitted = copy(fitted)
        if hasattr(fitted, "n_jobs"):
            fitted.n_jobs = n_jobs

    def take(intake: Intake, rules: Rules) -> tuple[Detector, Rows, np.ndarray | None]:
        data, aside = intake.sample.data, [intake.label.column] if intake.label else []
        detector = fitted if isinstance(fitted, Detector) else wrap(fitted, data, aside)
        return detector, detector.read(data), None

    job = _Job(
        _listed(ids),
        label,
        _paths(output, cells, report, None),
        0,
        n_jobs,
        _check_options(reading),
        _reviews(feedback),
        _rules(rules),
        _further_outputs(reading),
        getattr(fitted, "memory_", {}).get(BLANKS, {}),
    )
    opened = open_source(source, ReadOptions(**reading))
    return job.run(opened, take, Spelling(decimal, date_order), files)


def score_files(
    detector: BaseDetector, source: PathLike, output: PathLike | None = None
) -> np.ndarray:
    """Short for `score(detector, source, output=output).scores`."""
    return score(detector, source, output=output).scores


class _Job(NamedTuple):
    ids: list[str]
    label: str | None
    outputs: list[Path | None]  # of the rows, the cells, the report and the model
    seed: Any
    n_jobs: int | None
    options: dict[str, Any]  # for the `TABLE_CHECKS`
    reviews: list[Marks]
    rules: Rules
    further: dict[str, Path]  # outputs, by their names in `_FURTHER_OUTPUTS`
    blanks: Mapping[str, list[str]] = {}  # that were declared when the model was fitted

    def run(
        self,
        source: Source,
        prepare: Callable[[Intake, Rules], tuple[Detector, Rows, np.ndarray | None]],
        spelling: Spelling | None,
        in_use: Sequence[Path] = (),
    ) -> Scan:
        """`prepare` gives the detector, the sample as it reads it, and any scores from fitting."""
        output, cells, report, save = self.outputs
        in_use = [*in_use, *(marks.path for marks in self.reviews)]
        in_use += filter(None, [self.rules.path])
        tables = [cells, *(path for name, path in self.further.items() if name not in _NO_TABLES)]
        for table in filter(None, tables):
            output_format(table)
        is_workbook = output is not None and output_format(output) == ".xlsx"
        source.check_outputs([*self.outputs, *self.further.values()], in_use)
        checkpoints = Checkpoints(output and output.with_name(f".{output.name[:200]}.parts"))
        of_model = Audience.of(in_use)  # reasons quote what it has learnt
        with at_most(self.n_jobs), serial_blas(), only_for(source.audience), only_for(of_model):
            blanks = {**self.blanks, **self.rules.blanks}
            shown = Blanked(source, blanks) if blanks else source
            intake = Intake.of(shown, self.label, self.seed, spelling)
            rules = self.rules.matched(intake.columns)
            if output and is_workbook:
                check_size(
                    output, intake.sample.total, len(intake.columns) + len(RESULT_COLUMNS) + 1
                )
            with naming(source.name):
                ids = match_names(self.ids, intake.columns)
                detector, rows, scores = prepare(intake, rules)
            breaches = find_breaches(
                rules, intake, detector.schema_, getattr(rows, "spelling", None)
            )
            detector, marked, notes = reviewed(detector, self.reviews, intake, rows)
            if scores is not None and detector.feedback_:
                scores = detector.outlier_scores_ = detector.outlier_score(rows)
            notes += rules.unheeded(detector.columns_) if scores is None else []
            with naming(source.name):
                checks = _begin_checks(intake, detector, rows, scores is not None, self.options)
            scored = _score_all(intake, detector, rows, scores, checks, checkpoints)
            notes += [note for check in checks for note in check.notes]
            scored, evidence = replace(scored, notes=[*scored.notes, *notes]), []
            for check in checks:
                with reporting_bugs(check.name):
                    evidence += check.measure()
            relearn = partial(_relearn, detector, rows)
            resolved = resolve(
                detector, scored, evidence, marked, scores is not None, relearn, rules, breaches
            )
            result = Scan(source, detector, scored, resolved, ids, self.reviews)
            for path, write in (
                (save, detector.save),
                (output, result.write),
                (cells, result.write_cells),
                (report, result.report),
            ):
                if path:
                    write(path)
            for name, path in self.further.items():
                _FURTHER_OUTPUTS[name](result, path)
        checkpoints.clear()
        return result


def _begin_checks(
    intake: Intake, detector: Detector, rows: Any, is_training: bool, options: dict[str, Any]
) -> list[TableCheck]:
    """A chosen method gives the scores by itself, so then only the batch as a whole is checked."""
    schema, cells = detector.schema_, detector.cells_
    if schema is None or cells is None:
        return []

    def fetch(chosen: np.ndarray) -> Any:
        if intake.is_whole:
            return rows[chosen]
        return detector.read(Table(intake.cells_at(chosen), rows.spelling))

    learnt = schema, cells, detector.profile_, detector.memory_
    setting = Setting(*learnt, rows, intake.sample.total, is_training, options, fetch)
    kinds = TABLE_CHECKS if detector.method is None else [Gate]
    return placed([check for kind in kinds if (check := kind.begin(setting))], setting, intake)


def _score_all(
    intake: Intake,
    detector: Detector,
    rows: Any,
    scores: np.ndarray | None,
    checks: list[TableCheck],
    checkpoints: Checkpoints,
) -> Scored:
    """`scores` are those of the sample, if the detector was fitted on it."""

    def see(part: Table) -> None:
        for check in checks:
            with reporting_bugs(check.name):
                check.see(part)

    if intake.is_whole:
        see(rows)
        return Scored.of_whole(
            intake, rows, detector.outlier_score(rows) if scores is None else scores
        )
    if intake.is_shared:
        scored = score_shared(intake, detector, rows, checkpoints, checks)
    else:
        scored = score_parts(intake, detector, rows, checkpoints, see if checks else None)
    if scores is None:
        return scored
    note = f"learnt from a uniform sample of the {len(scored.scores):,} rows"
    return replace(scored, notes=[*scored.notes, note])


def _relearn(detector: Detector, rows: Any) -> Detector:
    """A detector that is fitted on the input's sample, and reads it as this one does."""
    choices = detector.model_.repeating(detector.choices(), rows)
    kinds = {name: kind for name, kind in choices.kinds.items() if name in (rows.names or [])}
    spelling = rows.spelling or choices.spelling
    return Detector(columns=kinds, decimal=spelling.decimal, date_order=spelling.date_order).fit(
        rows
    )


def _check_options(given: dict[str, Any]) -> dict[str, Any]:
    """Takes them out."""
    return {
        name: given.pop(name) for kind in TABLE_CHECKS for name in kind.options if name in given
    }


def _further_outputs(given: dict[str, Any]) -> dict[str, Path]:
    """Takes them out."""
    paths = {name: given.pop(name, None) for name in _FURTHER_OUTPUTS}
    return {name: Path(path) for name, path in paths.items() if path is not None}


def _rules(path: PathLike | None) -> Rules:
    return Rules() if path is None else Rules.read(Path(path))


def _reviews(feedback: PathLike | Iterable[PathLike] | None) -> list[Marks]:
    paths = [feedback] if isinstance(feedback, str | os.PathLike) else feedback or []
    return [Marks.read(Path(path)) for path in paths]


def _listed(names: Iterable[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def _paths(*paths: PathLike | None) -> list[Path | None]:
    return [None if path is None else Path(path) for path in paths]
