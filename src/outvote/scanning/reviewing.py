"""Teaching a detector the marks of earlier reviews, before it scores an input."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from outvote.default.detector import Detector
from outvote.io.source import naming
from outvote.scanning.accepting import remember
from outvote.scanning.causes import of_rows
from outvote.scanning.fixes.choices import remember_choices
from outvote.scanning.intake import Intake
from outvote.scanning.marks import MarkedRow, Marks
from outvote.scanning.resolve import Marked
from outvote.table.names import match_names
from outvote.table.table import Table
from outvote.table.text import as_text
from outvote.wording.words import counted

_EXPLAINED = 2000  # of the oddest rows, among which a real finding's are looked for
_TEACHERS = 5  # rows that stand for a real finding


def reviewed(
    detector: Detector, reviews: Sequence[Marks], intake: Intake, sample: Any
) -> tuple[Detector, Marked, list[str]]:
    """A copy that has learnt the marks, of which later ones overrule earlier ones.

    Also the marked rows that this input holds, and notes.
    """
    untaught, notes, located = detector, [], dict[int, bool]()
    latest = {each.id: each for marks in reviews for each in marks.findings}
    for marks in reviews:
        with naming(marks.path):
            _check_columns(marks, detector, intake)
            read = _from_cells if detector.columns_ else _from_input
            rows, marked = read(marks, intake, sample) if marks.rows else ([], [])
            ids = {each.id for each in marks.findings if each.is_real and latest[each.id].is_real}
            teachers = _of_real_findings(ids, untaught, sample)
            detector = detector.with_feedback(
                teachers, [True] * len(teachers), add=True, among=sample
            )
            real = [each.is_real for each in marked]
            detector = detector.with_feedback(rows, real, add=True, among=sample)
        places = _located(marked, intake) if detector.columns_ else [None] * len(marked)
        located |= {
            row: each.is_real for row, each in zip(places, marked, strict=True) if row is not None
        }
        remember(detector.memory_, marks.findings, intake.sample.total)
        remember_choices(detector.memory_, marks.fixes)
        noun = intake.source.noun
        counts = f"{counted(len(marked), noun)} and {counted(len(marks.findings), 'finding')}"
        notes.append(f"learnt from the marks on {counts} in {marks.path.name}")
        if marks.fixes:
            notes.append(
                f"took {counted(len(marks.fixes), 'choice')} of fixes from {marks.path.name}"
            )
        if absent := len(marks.rows) - len(marked):
            notes.append(f"this input lacks {counted(absent, noun)} marked in {marks.path.name}")
    rows, is_real = np.array([*located], int), np.array([*located.values()], bool)
    return detector, Marked(rows[is_real], rows[~is_real]), notes


def _located(marked: list[MarkedRow], intake: Intake) -> list[int | None]:
    """Where the input has each row. One read in parts is searched only at the old numbers."""
    if intake.is_whole or not marked:
        return _places(marked, intake.sample.cells.frame()).to_list()
    rows = np.unique([each.row for each in marked if 0 <= each.row < intake.sample.total]).astype(
        int
    )
    renumbered = [each._replace(row=int(rows.searchsorted(each.row))) for each in marked]
    return [
        None if place is None else int(rows[place])
        for place in _places(renumbered, intake.cells_at(rows))
    ]


def _check_columns(marks: Marks, detector: Detector, intake: Intake) -> None:
    scored = [each.name for each in detector.columns_ if each.kind != "ignore"]
    known = [*dict.fromkeys([*intake.columns, *(each.name for each in detector.columns_)])]
    try:
        match_names(marks.columns, known)
        if marks.rows or not marks.columns:
            detector.find_columns(scored, marks.columns)
    except ValueError as error:
        raise ValueError(f"these marks are for other data ({marks.input}): {error}") from error


def _from_cells(marks: Marks, intake: Intake, sample: Any) -> tuple[Table, list[MarkedRow]]:
    """They are read as the input's own cells are."""
    types = intake.sample.cells[:1].frame().schema
    texts = (
        pl.Series(name, [each.cells[name] for each in marks.rows], pl.String)
        for name in marks.columns
    )
    frame = pl.DataFrame([_as_typed(own, types.get(own.name, pl.String())) for own in texts])
    if intake.is_whole:
        # Identifiers and free text are in no mark, but may be why a row of this input was flagged.
        places = _places(marks.rows, cells := intake.sample.cells.frame())
        others = cells.drop(marks.columns, strict=False).select(pl.all().gather(places))
        frame = frame.hstack(others) if others.width else frame
    return Table(frame, sample.spelling), marks.rows


def _as_typed(texts: pl.Series, dtype: pl.DataType) -> pl.Series:
    """A typed number's text has a point, even where the input's other columns have commas."""
    typed = texts.cast(dtype, strict=False) if dtype.is_numeric() else texts
    return typed if typed.null_count() == texts.null_count() else texts


def _from_input(marks: Marks, intake: Intake, sample: Any) -> tuple[Any, list[MarkedRow]]:
    """No file of marks holds images or embeddings, so they must be among the input's."""
    cells, readable = intake.sample.cells.frame(), intake.readable()
    places = _places(marks.rows, cells)
    if not (intake.is_whole and marks.input == intake.source.name):  # a number alone proves nothing
        places = places.set(pl.Series([not each.cells for each in marks.rows]), None)
    found = np.flatnonzero(np.isin(places.to_numpy(), readable))
    if not len(found):
        what = f"none of their {intake.source.noun}s is in {intake.source.name}"
        raise ValueError(f"these marks are for other data ({marks.input}): {what}")
    rows = sample[readable.searchsorted(places.gather(found).to_numpy())]
    return rows, [marks.rows[index] for index in found]


def _places(marked: list[MarkedRow], cells: pl.DataFrame) -> pl.Series:
    """Where the input has each row's cells: at its old number if it can, and null if nowhere."""
    names = [*dict.fromkeys(name for each in marked for name in each.cells)]
    if not set(names) <= set(cells.columns):
        return pl.Series([None] * len(marked), dtype=pl.Int64)
    if not names:
        return pl.Series(
            [m.row if 0 <= m.row < len(cells) else None for m in marked], dtype=pl.Int64
        )
    wanted = ([each.cells.get(name) for each in marked] for name in names)
    digests = _digests([pl.Series(*own, pl.String) for own in zip(names, wanted, strict=True)])
    present, places = _digests([cells[name] for name in names]), []
    for each, digest in zip(marked, digests, strict=True):
        rows = np.flatnonzero(present == digest).tolist()
        places.append(each.row if each.row in rows else next(iter(rows), None))
    return pl.Series(places, dtype=pl.Int64)


def _digests(columns: list[pl.Series]) -> np.ndarray:
    return pl.DataFrame([as_text(each).fill_null("") for each in columns]).hash_rows().to_numpy()


def _of_real_findings(real: set[str], detector: Detector, sample: Any) -> Any:
    """Some of their rows in this input. A fine finding teaches nothing, as it may have worsened."""
    if not real:
        return []
    scores = detector.outlier_score(sample)
    oddest = np.argsort(-scores, kind="stable")[:_EXPLAINED]
    oddest = oddest[scores[oddest] > detector.threshold_]
    evidence = detector.evidence(sample[oddest]) if len(oddest) else []
    causes = of_rows((each.at(oddest) for each in evidence), scores)
    chosen = [row for each in causes if each.id in real for row in each.rows[:_TEACHERS]]
    return sample[np.unique(chosen)] if chosen else []
