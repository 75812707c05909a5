"""A scan whose workers read the input themselves. No row passes through this machine in bulk.

Each piece is one task, which gives its scores and any summaries for the checks across rows. Each
of those checks is one more task, which gets the summaries straight from the other workers, and may
spread parts of its work again.
"""

from collections.abc import Sequence
from functools import cached_property
from operator import getitem
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl

from outvote.checks.across import Setting, SummarisingCheck, TableCheck
from outvote.checks.evidence import Evidence
from outvote.core.cluster import from_a_task, send, submit
from outvote.core.faults import reporting_bugs
from outvote.core.parallel import at_most
from outvote.core.progress import progress
from outvote.default.detector import Detector
from outvote.io.shared import SharedTable, Span
from outvote.scanning.checkpoints import Checkpoints, digest
from outvote.scanning.collector import Collector, Scored
from outvote.scanning.intake import Intake
from outvote.table.spelling import Spelling
from outvote.table.table import Table


class RemoteCheck(TableCheck):
    """Stands in for a check that a worker runs."""

    def __init__(self, check: TableCheck, setting: Setting) -> None:
        self.name, self.notes = check.name, check.notes
        self.kind, self.setting = type(check), setting
        self.task: Any = None

    @classmethod
    def begin(cls, setting: Setting) -> Self | None:
        raise NotImplementedError("it wraps a check that has begun")

    def see(self, part: Table) -> None:
        raise NotImplementedError("its worker reads the rows")

    def measure(self) -> list[Evidence]:
        evidence, learnt = self.task.result()
        self.setting.memory.update(learnt)
        return evidence


def placed(checks: list[TableCheck], setting: Setting, intake: Intake) -> list[TableCheck]:
    """The checks themselves, unless workers are to run them."""
    return [RemoteCheck(each, setting) for each in checks] if intake.is_shared else checks


class _Brief:
    """All that a worker is sent, once: the model, the sample, and where the pieces are."""

    def __init__(
        self, table: SharedTable, detector: Detector, spelling: Spelling | None, label: str | None
    ) -> None:
        self.table, self.detector, self.spelling, self.label = table, detector, spelling, label
        self.kinds: list[type[TableCheck]] = []
        self.setting: Any = None

    def read(self, cells: pl.DataFrame) -> Any:
        return self.detector.read(Table(cells, self.spelling))

    def begin(self, place: int) -> tuple[Any, dict[str, Any]]:
        """That check afresh, with a memory of its own."""

        def fetch(rows: np.ndarray) -> Table:
            return self.read(self.table.rows_at(rows))

        setting = self.setting._replace(memory=dict(self.setting.memory), fetch=fetch)
        return self.kinds[place].begin(setting), setting.memory

    @cached_property
    def summarisers(self) -> dict[int, SummarisingCheck]:
        places = (i for i, kind in enumerate(self.kinds) if issubclass(kind, SummarisingCheck))
        return {place: self.begin(place)[0] for place in places}

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "summarisers"}


class _Scores(NamedTuple):
    scores: np.ndarray | None  # None if they were known
    labels: list[pl.DataFrame]


def score_shared(
    intake: Intake, detector: Detector, sample: Any, checkpoints: Checkpoints, checks: Sequence[Any]
) -> Scored:
    """As `score_parts`. The `checks` are those that `placed` gave, and it starts their tasks."""
    table = intake.source.shared
    assert table is not None
    spelling = getattr(sample, "spelling", intake.sample.cells.spelling)
    brief = _Brief(table, detector, spelling, intake.label.column if intake.label else None)
    if checks:
        brief.kinds, plain = [each.kind for each in checks], Table(sample.data, spelling)
        brief.setting = checks[0].setting._replace(sample=plain, fetch=None)
    sent, collector = send(brief), Collector(intake)
    # These take longest, and need no other task's result, so they start first.
    for place, check in enumerate(checks):
        if not issubclass(check.kind, SummarisingCheck):
            check.task = submit(_measure, sent, place, is_urgent=True)

    model = digest(detector.fingerprint(), spelling, pl.__version__)
    keys = [digest(model, table.columns, each.types, each.digest) for each in table.spans]
    tasks = []
    for span, key in zip(table.spans, keys, strict=True):
        if (known := checkpoints.get(key)) is not None:
            collector.add_scores(span.start, known)
        tasks.append(submit(_score, sent, span, known is None))
    for place, check in enumerate(checks):
        if check.task is None:
            check.task = submit(_measure, sent, place, *(submit(getitem, t, place) for t in tasks))
    answers = [submit(getitem, each, "scores", is_urgent=True) for each in tasks][::-1]
    del tasks  # so that Dask may free what has been used
    with progress("Scoring", table.total) as advance:
        for span, key in zip(table.spans, keys, strict=True):
            scores, labels = answers.pop().result()
            if scores is not None:
                checkpoints.put(key, scores)
                collector.add_scores(span.start, scores)
            for each in labels:
                collector.note_labels(each)
            advance(span.stop - span.start)
    return collector.finish(brief.read, checkpoints.notes)


def _score(brief: _Brief, span: Span, is_new: bool) -> dict[Any, Any]:
    """The piece's "scores", and by each summarising check's place, its summaries."""
    scores, labels = [], []
    summaries: dict[int, list[Any]] = {place: [] for place in brief.summarisers}
    with at_most(1):  # the worker has a task for each of its threads
        for cells in span.parts():
            if is_new:
                scores.append(brief.detector.outlier_score(Table(cells, brief.spelling)))
            if brief.label:
                labels.append(cells[[brief.label]].cast(pl.String).cast(pl.Categorical))
            for place, check in brief.summarisers.items():
                with reporting_bugs(check.name):
                    summaries[place].append(check.summarise(brief.read(cells)))
    return {**summaries, "scores": _Scores(np.concatenate(scores) if is_new else None, labels)}


def _measure(
    brief: _Brief, place: int, *summaries: list[Any]
) -> tuple[list[Evidence], dict[str, Any]]:
    """The check's evidence, and what it has added to the model's memory."""
    with from_a_task():
        check, memory = brief.begin(place)
        if summaries:
            for summary in (each for piece in summaries for each in piece):
                check.add(summary)
        else:
            for cells in (part for span in brief.table.spans for part in span.parts()):
                with reporting_bugs(check.name):
                    check.see(brief.read(cells))
        evidence = check.measure()
    before = brief.setting.memory
    return evidence, {name: own for name, own in memory.items() if own is not before.get(name)}
