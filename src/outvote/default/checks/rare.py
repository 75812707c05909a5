"""Categories that are rare: in the whole table, or beside another."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from outvote.default.checks.cells import Cells, Remark, Row, share
from outvote.default.checks.check import Check, Training
from outvote.default.checks.keys import Key
from outvote.default.checks.surprise import minority, rarity
from outvote.table.kinds.category import Category
from outvote.table.kinds.time import Cycle, Hour

_HOURS_AROUND = 2  # an hour is as common as those beside it
_FEW_LEVELS = 6
_FEW_GROUPS = 32  # among more, some pairs never meet by mere chance


@dataclass(frozen=True, eq=False)
class RareLevel(Check):
    """A level that is rare where rare levels are rare. Among thousands of levels, none is."""

    surprises: np.ndarray  # by code
    commonest: int
    is_counted: bool  # over the whole input

    kind = "rare"

    def surprise(self, cells: Cells) -> np.ndarray:
        return self.surprises[cells[self.target]]

    def expected(self, cells: Cells) -> np.ndarray:
        return np.full(len(cells), float(self.commonest))

    def describe(self, row: Row, expected: float) -> Remark:
        category, code = row.features[self.target], row[self.target]
        assert isinstance(category, Category)
        counts, seen = category.counts, "which is very rare"
        if code < len(counts) - 1 and self.is_counted:
            seen = f"as in {share(counts[code], counts.sum())}"
        elif code == len(counts) - 1 and not counts[-1]:
            seen = "which was never seen before"
        text = f"{row.phrase(self.target)}, {seen}; {category.spell(expected)} is most common"
        if code < len(category.levels) and category.levels[code] is None:
            return Remark(text, "is blank", "", kind="blank")
        what = type(category).__name__.lower() if isinstance(category, Cycle) else "value"
        return Remark(text, f"has a rare {what}", row.shown(self.target), what)


@dataclass(frozen=True, eq=False)
class Pairing(Check):
    """Two values that are each common, and almost never meet."""

    own: Key
    key: Key
    counts: np.ndarray  # (group, value)
    surprises: np.ndarray
    is_counted: bool

    kind = "pairing"

    def surprise(self, cells: Cells) -> np.ndarray:
        return self.surprises[self.key.codes(cells), self.own.codes(cells)]

    def expected(self, cells: Cells) -> np.ndarray:
        return self.own.values(self.counts[:, :-1].argmax(axis=1)[self.key.codes(cells)])

    @property
    def given(self) -> tuple[int, ...]:
        return self.key.given

    @property
    def vagueness(self) -> float:
        return 1e3 - self.counts.max(axis=1).sum() / self.counts.sum()

    def describe(self, row: Row, expected: float) -> Remark:
        cells = Cells(row.values, np.array([row.index]))
        counts, where = self.counts[self.key.codes(cells)[0]], row.conditions(self.given)
        count = counts[self.own.codes(cells)[0]]
        seen = (
            f"as in {share(count, counts.sum())} where" if self.is_counted else "which is rare when"
        )
        usual = "a blank" if np.isnan(expected) else row.spell(self.target, expected, exact=True)
        return Remark(
            f"{row.phrase(self.target)}, {seen} {where}; {usual} is most common there",
            f"is rare for its {row.names(self.given)}",
            f"{row.shown(self.target)} when {where}",
        )


def fit_rare_levels(training: Training) -> list[Check]:
    def fit(feature: int) -> Check:
        category = training.features[feature]
        assert isinstance(category, Category)
        counts, is_cycle = category.counts[:-1], isinstance(category, Cycle)
        if isinstance(category, Hour):
            shifts = range(-_HOURS_AROUND, _HOURS_AROUND + 1)
            counts = np.sum([np.roll(counts, shift) for shift in shifts], axis=0)
        rows, counts = max(int(category.counts.sum()), 1), np.r_[counts, 0]
        ordered = np.sort(counts)
        running = ordered.cumsum() + category.counts[-1]
        if is_cycle:
            alike, usual, many = counts, counts.max(), 0
        else:
            alike = running[ordered.searchsorted(np.maximum(2 * counts, 1), "right") - 1]
            usual = ordered[min(running.searchsorted(minority(rows), "right"), len(counts) - 1)]
            # The more levels there are, the likelier it is that one more is rare.
            many = np.log(max(len(counts) / _FEW_LEVELS, 1))
        surprises = np.maximum(rarity(counts, alike, usual, rows) - many, 0)
        if is_cycle or category.running:  # a missing time, or the next batch, is no news here
            surprises[-1] = 0
        is_counted = training.is_whole or not is_cycle
        return RareLevel(feature, surprises, int(category.counts[:-1].argmax()), is_counted)

    return [*map(fit, training.of_type(Category))]


def fit_pairings(training: Training) -> list[Check]:
    keys, rows = training.keys, len(training.cells)
    few = [index for index, key in enumerate(keys.keys) if key.size <= _FEW_GROUPS]
    labels = [i for i in few if type(training.features[keys.keys[i].feature]) is Category]

    def fit(target: int) -> Iterator[Check]:
        own = keys.keys[target]
        for index in labels:
            key = keys.keys[index]
            if training.is_keyed(key, own.feature):
                continue
            joint = keys.codes[index] * (own.size + 1) + keys.codes[target]
            counts = np.bincount(joint, minlength=(key.size + 1) * (own.size + 1))
            counts = counts.reshape(key.size + 1, own.size + 1)
            surprises = _pair_surprises(counts, rows)
            if surprises.max() > training.strictest:
                yield Pairing(own.feature, own, key, counts, surprises, training.is_whole)

    return training.each(fit, labels)


def _pair_surprises(counts: np.ndarray, rows: int) -> np.ndarray:
    """A pair is rare as far as it falls short of chance, and of the rarest ordinary pair."""
    by_chance = counts.sum(axis=1, keepdims=True) * counts.sum(axis=0) / rows
    short = 10 * np.maximum(counts, 0.5) <= by_chance
    ordered = np.sort(counts[short])
    running = np.r_[0, ordered.cumsum()]
    alike = running[ordered.searchsorted(np.maximum(2 * counts, 1), "right")]
    usual = np.r_[ordered, rows][running[1:].searchsorted(minority(rows), "right")]
    surprises = short * rarity(counts, alike, np.minimum(usual, by_chance), rows)
    surprises[-1], surprises[:, -1] = 0, 0
    return surprises
