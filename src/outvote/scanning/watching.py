"""`watch`: judge a batch by the earlier ones, and then add it to them."""

import os
import re
from copy import copy
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from filelock import FileLock, Timeout

from outvote.checks.across import WATCHED
from outvote.checks.batches.deliveries import (
    find_missed,
    find_repeat,
    find_schema_change,
    known_names,
)
from outvote.checks.batches.forecasts import RECENT
from outvote.checks.batches.history import MEMORY, Batches
from outvote.checks.batches.measures import ODD, ROWS, Batch, Measure, measure
from outvote.checks.batches.watched import LEARNING, Watched, find_changes, is_judged
from outvote.checks.series.check import MEMORY as SERIES
from outvote.core.atomic import Audience, only_for
from outvote.core.stores import address_of
from outvote.default.detector import Detector
from outvote.io.memory import MemorySource
from outvote.io.opening import open_source
from outvote.io.settings import ReadOptions
from outvote.io.source import Source, naming
from outvote.modelfile.container import load
from outvote.scanning.accepting import ACCEPTED
from outvote.scanning.empty import empty_scan
from outvote.scanning.result import Scan
from outvote.scanning.run import OUTPUTS, scan, score
from outvote.table.spelling import Spelling
from outvote.table.table import NoRowsError, Table
from outvote.table.times import DAY
from outvote.wording.watching import learning_note

Time = date | datetime | np.datetime64 | str
_PATIENCE = 3600  # seconds that a run waits for another
_DRIFTED = 0.03  # of a batch's rows are odd, if the model is out of date
_FITTING = "ids", "entity", "sequence", "decimal", "date_order", "n_jobs", "rules"
_DATE_IN_NAME = re.compile(r"(?<!\d)((?:19|20)\d\d)[-_.]?(0[1-9]|1[0-2])[-_.]?([0-3]\d)(?!\d)")


def watch(
    history: str | os.PathLike[str],
    source: Any,
    at: Time | None = None,
    accept: bool = False,
    **options: Any,
) -> Scan:
    """Judge a batch by the earlier ones, find its wrong rows, and add it if it passes.

    Parameters
    ----------
    history : path
        A model file, which the first run makes.
    source : frame or path
        As for `scan`. Without `at`, each file of a folder is a batch if each has a date in its
        name. The result is then that of the last.
    at : date, datetime, str or None
        When the batch is of; by default now. A time without a zone is read as UTC.
    accept : bool
        Add the batch whatever is found in it. It then passes.
    **options
        Those of `score`, and `columns` as for `Detector`.
    """
    if address_of(history):
        raise ValueError("the history must be a local file, since it is locked while in use")
    path = Path(history)
    if at is None and (dated := _dated_files(source)):
        quiet = {name: own for name, own in options.items() if name not in OUTPUTS}
        failed = [
            f.name for day, f in dated[:-1] if not watch(path, f, day, accept, **quiet).passed
        ]
        at, source = dated[-1]
        notes = [f"{name} failed, and was not added" for name in failed]
    else:
        notes = []
    when = None if at is None else _seconds(at)
    reading = {name: options.pop(name) for name in ReadOptions._fields if name in options}
    try:
        opened = open_source(source, ReadOptions(**reading))
    except NoRowsError:
        opened = MemorySource(Table(pl.DataFrame()))
    if opened.noun != "row":
        raise ValueError(f"{opened.name}: watch takes a table, and not images")
    outputs = [Path(options[name]) for name in OUTPUTS if options.get(name)]
    opened.check_outputs([path, *outputs])
    real = path.resolve()
    try:
        with FileLock(real.with_name(f".{real.name[:200]}.lock"), _PATIENCE):
            return _Run(path, opened, options).judge(when, accept, notes)
    except Timeout:
        raise ValueError(f"{path} has been in use by another run for an hour") from None


class _Run(NamedTuple):
    path: Path
    source: Source
    options: dict[str, Any]

    def judge(self, at: float | None, accept: bool, notes: list[str]) -> Scan:
        model = _load(self.path) if self.path.exists() else None
        batches = model.memory_[MEMORY] if model else Batches.none()
        now = datetime.now(UTC).timestamp()
        try:
            sample = self.source.sample(0, self._spelling)
            cells = Table.of(sample.cells).frame()
        except NoRowsError:
            if model is None:
                raise
            return self._judge_empty(model, batches, now if at is None else at, accept)
        batch = Batch.of(
            cells.rename(known_names(cells.columns, batches)),
            sample.total,
            now if at is None else at,
        )
        digest = batch.digest()
        is_retry, past = _is_retry(batches, digest, batch.at, at is None), batches.before(batch.at)
        changes = [] if is_retry else [*find_schema_change(past, batch.cells.columns)]
        changes += [] if is_retry else [*find_repeat(past, digest), *find_missed(past, batch.at)]
        is_known = model is not None and set(batches.columns) <= set(batch.cells.columns)
        measured = self._measure(batch, model, past) if model and is_known and not is_retry else {}
        changes += find_changes(past, measured, batch.at, len(cells))

        if len(batches) + (not is_retry) < LEARNING:
            notes.append(learning_note(len(batches) + (not is_retry), is_judged(past)))
        notes += ["this batch is in the history already"] * is_retry
        notes += ["this batch was accepted, so nothing fails it"] * (accept and not is_retry)
        watched = Watched(changes, _odd_share(past), past.rows, accept or is_retry, tuple(notes))
        options: dict[str, Any] = self.options | {WATCHED: watched}
        if model and is_known:
            options.pop("columns", None)
            result = score(_copy(model), self.source, **options)
        else:
            result = scan(self.source, **options)
        if is_retry:
            return result

        if model and not result.passed:
            if batch.at not in batches.deliveries:
                self._save(model, batches.delivered(batch.at))
        elif result.passed:
            measured = measured or self._measure(batch, result.model, past)
            batches = batches.adding(batch, digest, measured | {Measure(ODD): result.flags.mean()})
            if model and is_known:
                self._roll(model, result, batches, accept and bool(changes))
            else:
                self._save(_without_marks(result.model), batches.relearnt(batch.total))
        return result

    def _judge_empty(self, model: Detector, batches: Batches, at: float, accept: bool) -> Scan:
        """It counts as a delivery, and teaches nothing else."""
        usual = np.median(batches.values[-RECENT:, batches.measures[Measure(ROWS)]])
        result = empty_scan(self.source, model, batches.rows, usual, not accept)
        writers = {"report": result.report, "junit": result.write_junit}
        for name, write in (writers | {"markdown": result.write_markdown}).items():
            if self.options.get(name):
                write(self.options[name])
        if at not in batches.deliveries:
            self._save(model, batches.delivered(at))
        return result

    @property
    def _spelling(self) -> Spelling:
        return Spelling(self.options.get("decimal"), self.options.get("date_order"))

    def _measure(self, batch: Batch, model: Detector, past: Batches) -> dict[Measure, float]:
        assert model.schema_
        with naming(self.source.name):
            table = Table(batch.cells, self._spelling).matched(model.schema_)
        return measure(batch, table, model.schema_, past.rows, past.measures)

    def _roll(self, model: Detector, result: Scan, batches: Batches, has_changed: bool) -> None:
        """Saves the history, with a model of the latest rows if the one in hand is out of date."""
        memory = result.model.memory_
        is_drifting = result.flags.mean() > _DRIFTED and batches.later_batches >= LEARNING // 4
        is_old = batches.later_batches >= LEARNING and 4 * batches.later_rows >= batches.learnt_rows
        if has_changed or is_drifting or is_old or batches.later_rows >= batches.learnt_rows:
            rows, options = batches.rows, self.options
            kinds = {name: kind for name, kind in (model.columns or {}).items() if name in rows}
            fitting = {name: options[name] for name in _FITTING if name in options}
            spelling = vars(model.schema_.spelling) if model.schema_ else {}
            fitting |= {name: own for name, own in spelling.items() if not fitting.get(name)}
            model = scan(rows, columns=kinds | (options.get("columns") or {}), **fitting).model
            batches = batches.relearnt(len(rows))
        carried, fresh = memory.get(SERIES), model.memory_.get(SERIES)
        if (
            carried
            and (fresh is None or vars(fresh.layout) == vars(carried.layout))
            and _can_read(model, carried)
        ):
            model.memory_[SERIES] = carried
        model.memory_ |= {ACCEPTED: memory[ACCEPTED]} if ACCEPTED in memory else {}
        self._save(model, batches)

    def _save(self, model: Detector, batches: Batches) -> None:
        model = _copy(model)
        model.memory_[MEMORY] = batches
        earlier = Audience.of([self.path] if self.path.exists() else [])
        with only_for(self.source.audience), only_for(earlier):  # it holds rows of the input
            model.save(self.path)


def _load(path: Path) -> Detector:
    model = load(path)
    if MEMORY not in getattr(model, "memory_", {}):
        raise ValueError(f"{path} is a model, but no history; name a new file for the history")
    return model


def _copy(model: Detector) -> Detector:
    other = copy(model)
    other.memory_ = dict(model.memory_)
    return other


def _without_marks(model: Detector) -> Detector:
    """Marks on rows are given anew with each batch, since they do not outlast a fit."""
    other = copy(model)
    other.feedback_ = None
    return other


def _can_read(model: Detector, past: Any) -> bool:
    """Whether the model still takes a saved past's columns for what they were."""
    roles = {each.name: each.role for each in model.columns_}
    is_entity = all(roles.get(name) in ("label", "code", "quantity") for name in past.layout.entity)
    return is_entity and all(
        roles.get(name) == "quantity" for name in [*past.layout.columns, *past.layout.calendar]
    )


def _odd_share(past: Batches) -> float:
    return past.values[-1, past.measures[Measure(ODD)]] if is_judged(past) else np.nan


def _is_retry(batches: Batches, digest: str, at: float, is_now: bool) -> bool:
    """Without a given time, the same batch within half of the usual wait is one."""
    wait = np.median(np.diff(batches.times)) if len(batches) > 2 else DAY
    lapses = (
        abs(at - time)
        for time, own in zip(batches.times, batches.digests, strict=True)
        if own == digest
    )
    return any(lapse <= is_now * wait / 2 for lapse in lapses)


def _seconds(at: Time) -> float:
    """A date stands for its midnight."""
    try:
        moment = datetime.fromisoformat(str(at).strip())
    except ValueError:
        raise ValueError(
            f"at must be a date or a time, such as 2026-03-01 or 2026-03-01T06:00; got {at!r}"
        ) from None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def _dated_files(source: Any) -> list[tuple[str, Path]]:
    """The files of a folder in the order of their dates, if each has its own in its name."""
    if not (isinstance(source, str | os.PathLike) and Path(source).is_dir()):
        return []
    files = [each for each in Path(source).iterdir() if each.name[0] not in "._"]
    found = {"-".join(day.groups()): f for f in files if (day := _DATE_IN_NAME.search(f.name))}
    return sorted(found.items()) if len(found) == len(files) else []
