"""Exact repeats, reused identifiers, and records that were entered again with differences."""

from typing import Self

import numpy as np
import polars as pl

from outvote.checks.across import Setting, SummarisingCheck
from outvote.checks.duplicates.exact import ExactRepeats, Repeats
from outvote.checks.duplicates.grouping import first_rows
from outvote.checks.duplicates.near import Pairs, are_widespread, find_twins
from outvote.checks.duplicates.records import Fields
from outvote.checks.duplicates.sketches import Sketches
from outvote.checks.evidence import DUPLICATE, NO_ROWS, Evidence, Scope
from outvote.table.table import Table

MAX_RECORDS = 20_000_000  # each takes about 200 bytes
_LEAST_FIELDS, _LEAST_RECORDS = 3, 10


class Duplicates(SummarisingCheck):
    """It keeps a few digests and a sketch of each row, and fetches the rows that look alike."""

    name = "duplicates"

    def __init__(self, setting: Setting) -> None:
        self._setting, self._exact = setting, ExactRepeats(setting)
        self._fields: Fields | None = None
        self._sketches: list[Sketches] = []
        columns = self._exact.columns
        if setting.total > MAX_RECORDS:
            self.notes = (f"past {MAX_RECORDS:,} rows, only exact duplicates are looked for",)
        elif setting.sample.names and len(columns) >= _LEAST_FIELDS:
            is_enough = setting.total >= _LEAST_RECORDS
            self._fields = (
                Fields(setting.sample.frame(), columns, setting.total) if is_enough else None
            )

    @classmethod
    def begin(cls, setting: Setting) -> Self:
        return cls(setting)

    def summarise(self, part: Table) -> tuple[np.ndarray, list[Sketches]]:
        sketches = []
        if fields := self._fields:
            is_sample = part is self._setting.sample
            cells = fields.sample if is_sample else fields.cells(part.frame())
            sketches.append(Sketches.of(fields, cells))
        return self._exact.summarise(part), sketches

    def add(self, summary: tuple[np.ndarray, list[Sketches]]) -> None:
        self._exact.add(summary[0])
        self._sketches += summary[1]

    def measure(self) -> list[Evidence]:
        found, copies = self._exact.measure()
        if not (fields := self._fields):
            return found

        def fetch(rows: np.ndarray) -> pl.DataFrame:
            if len(fields.sample) == fields.total:
                return fields.sample[rows]
            return fields.cells(self._setting.fetch(rows).frame())

        sketches = Sketches(*map(np.concatenate, zip(*self._sketches, strict=True)))
        self._sketches = []
        firsts = np.delete(np.arange(fields.total), copies.later)
        pairs = find_twins(fields, sketches, firsts, fetch)
        told = [each.rows for each in found if each.measurements["how"] != "reused"]
        if not len(pairs.ones):
            return found
        near = _as_evidence(fields, pairs, copies, np.concatenate([NO_ROWS, *told]))
        # A reused identifier is better told as the record that was entered again under it.
        rest = [
            e.only(~np.isin(e.rows, near.rows)) if e.measurements["how"] == "reused" else e
            for e in found
        ]
        return [*(each for each in rest if len(each.rows)), near]


def _as_evidence(fields: Fields, pairs: Pairs, copies: Repeats, told: np.ndarray) -> Evidence:
    """Each row beside its likeliest twin.

    Exact copies that chance could explain join in if their first has a twin, or if twins are
    widespread.
    """
    twinned = np.union1d(pairs.ones, pairs.others)
    copies = copies.only((copies.rows != copies.firsts) & ~np.isin(copies.rows, told))
    if not are_widespread(pairs, fields.total):
        copies = copies.only(np.isin(copies.firsts, twinned))
    same = np.zeros((len(copies.rows), pairs.differing.shape[1]), bool)
    exact = Pairs(copies.rows, copies.firsts, np.full(len(same), pairs.probability.max()), same)
    ones, others, chances, differing = map(np.concatenate, zip(pairs, exact, strict=True))
    ends, twins, edges = np.r_[ones, others], np.r_[others, ones], np.tile(np.arange(len(ones)), 2)
    order = np.argsort(-chances[edges], kind="stable")
    rows, best = np.unique(ends[order], return_index=True)
    edges, groups = edges[order[best]], first_rows(ones, others, rows)
    per_row = {
        "twin": twins[order[best]],
        "first": groups,
        "probability": chances[edges],
        "differing": differing[edges],
    }
    facts = {"how": "near", "later": 0, "subject": "", "fields": fields.names}
    commonest = np.argsort(-differing[:, : len(fields.names)].sum(axis=0), kind="stable")
    columns = tuple(fields.names[each] for each in commonest if differing[:, each].any())
    return Evidence(
        Scope.DUPLICATE,
        DUPLICATE,
        columns or (fields.names[0],),
        rows,
        1,
        "near",
        (),
        facts,
        per_row,
    )
