"""Values that a key decides, such as a town's region."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit, gammaln

from outvote.default.checks.cells import Cells, Remark, Row
from outvote.default.checks.check import Check, Training
from outvote.default.checks.keys import Key, ValueKey
from outvote.default.checks.surprise import minority
from outvote.kernels.jit import kernel
from outvote.table.kinds.calendar import Period
from outvote.table.kinds.time import Cycle

_MOST_RULES = 3  # for each column
_MIXING = 1.0  # the concentration of the values in a group that its key does not decide
_ROUNDS = 20
_DECIDED = 0.9  # of the rows: where more are in mixed groups, exceptions are to be expected
_DOUBT = 0.1  # mixed groups that are expected beyond those seen: most rules that look exact are
_MOST_EXCEPTIONS = 0.2  # of those by chance: a key that leaves more only tends to a value


@dataclass(frozen=True, eq=False)
class Rule(Check):
    own: Key
    key: Key
    decided: np.ndarray  # each group's commonest value
    surprises: np.ndarray  # of any other value there
    exceptions: float  # their share of the rows
    labels: dict[float, str]  # of the decided values, if they are times
    tolerated: np.ndarray  # values that are exceptions only in a group that has its own

    kind = "dependency"
    weighs_odds = True

    def surprise(self, cells: Cells) -> np.ndarray:
        groups, own = self.key.codes(cells), self.own.codes(cells)
        return self.surprises[groups] * ((own != self.decided[groups]) & ~self.tolerated[own])

    def expected(self, cells: Cells) -> np.ndarray:
        groups = self.key.codes(cells)
        return np.where(self.surprises[groups] > 0, self.own.values(self.decided[groups]), np.nan)

    def written(self, expected: float) -> str | None:
        return self.labels.get(expected)

    @property
    def given(self) -> tuple[int, ...]:
        return self.key.given

    @property
    def vagueness(self) -> float:
        return self.exceptions - 1e3

    def describe(self, row: Row, expected: float) -> Remark:
        usual = "a blank" if np.isnan(expected) else self.written(expected)
        usual = usual or row.spell(self.target, expected, exact=True)
        return Remark(
            f"{row.phrase(self.target)}; {usual} is usual when {row.conditions(self.given)}",
            f"disagrees with {row.names(self.given)}",
            f"{row.shown(self.target)} for {usual}",
        )


@dataclass(frozen=True)
class Tally:
    """How often each value occurs in each group, for the pairs that occur."""

    groups: np.ndarray
    values: np.ndarray
    counts: np.ndarray
    sizes: np.ndarray  # of the groups
    firsts: np.ndarray  # the place of each occupied group's commonest pair
    shares: np.ndarray  # of the values, in all rows

    @classmethod
    def of(cls, groups: np.ndarray, size: int, values: np.ndarray, levels: int) -> Self:
        known = (groups < size) & (values < levels)
        joint, counts = np.unique(
            groups[known].astype(np.int64) * levels + values[known], return_counts=True
        )
        order = np.lexsort((-counts, joint // levels))
        (own, value), counts = np.divmod(joint[order], levels), counts[order]
        firsts = np.flatnonzero(np.diff(own, prepend=-1))
        shares = np.bincount(value, counts, levels) / max(counts.sum(), 1)
        return cls(own, value, counts, np.bincount(own, counts, size + 1), firsts, shares)

    @property
    def exceptions(self) -> float:
        """The rows that differ from most of their group, as a share of those by chance."""
        shared = self.sizes[self.groups[self.firsts]] > 1
        rows = self.sizes[self.groups[self.firsts]][shared].sum()
        by_chance = (rows - shared.sum()) * (1 - self.shares.max(initial=0))
        differing = rows - self.counts[self.firsts][shared].sum()
        return float(differing / by_chance) if by_chance else 1.0


def fit_rules(training: Training) -> list[Check]:
    keys = training.keys

    def fit(target: int) -> Iterator[Check]:
        own, rules = keys.keys[target], []
        chance = np.square(np.bincount(keys.codes[target]) / len(training.cells)).sum()
        for index, key in enumerate(keys.keys):
            if isinstance(training.features[key.feature], Period):  # it will mean another time
                continue
            if training.is_keyed(key, own.feature):
                continue
            if _is_promising(keys.codes[index], key.size, keys.codes[target], chance):
                tally = Tally.of(keys.codes[index], key.size, keys.codes[target], own.size)
                if tally.exceptions <= _MOST_EXCEPTIONS:
                    rules.append(_fit_rule(own, key, tally, training))
        rules = [rule for rule in rules if rule.surprises.any()]
        rules.sort(key=lambda rule: -rule.surprises[rule.key.codes(training.cells)].mean())
        yield from rules[:_MOST_RULES]

    settled = {
        *training.of_type(Cycle | Period),
        *(c.target for c in training.checks if isinstance(c, Rule)),
    }
    return training.each(fit, [i for i, key in enumerate(keys.keys) if key.feature not in settled])


@kernel
def _is_promising(groups: np.ndarray, size: int, values: np.ndarray, chance: float) -> bool:
    """A quick look at how often a row agrees with the last one of its group."""
    last, compared, agreeing = np.full(size + 1, -1), 0, 0
    for row in range(len(groups) - 1, -1, -1):
        if last[groups[row]] < 0:
            last[groups[row]] = values[row]
        elif groups[row] < size:
            compared, agreeing = compared + 1, agreeing + (last[groups[row]] == values[row])
    return agreeing > compared * (1 + chance) / 2


def _fit_rule(own: Key, key: Key, tally: Tally, training: Training) -> Rule:
    """Each group is either decided, with exceptions that are errors, or mixed by nature.

    A mixture says how many groups are of each sort, and so how likely an exception is an error.
    """
    occupied, top = tally.groups[tally.firsts], tally.values[tally.firsts]
    sizes, agreeing = tally.sizes[occupied], tally.counts[tally.firsts]
    others, shares = sizes - agreeing, tally.shares[tally.values]
    # Log likelihoods, but for the factors that the rate of errors gives to a decided group.
    decided = np.add.reduceat(tally.counts * np.log(shares), tally.firsts)
    top_shares = tally.shares[top]
    decided -= (agreeing - 1) * np.log(top_shares) + others * np.log1p(1e-9 - top_shares)
    weights = _MIXING * shares
    mixed = np.add.reduceat(gammaln(weights + tally.counts) - gammaln(weights), tally.firsts)
    mixed += gammaln(_MIXING) - gammaln(_MIXING + sizes)
    prior, rate, informative = 0.0, 0.01, sizes > 1
    for _ in range(_ROUNDS):
        odds = prior + decided + agreeing * np.log1p(-rate) + others * np.log(rate) - mixed
        belief = expit(odds) * informative
        prior = np.log((belief.sum() + 1) / (informative.sum() - belief.sum() + _DOUBT))
        rate = (belief @ others + 0.5) / (belief @ sizes + 1)
    # A group without exceptions is judged as it would be with a new row that is one.
    odds += (others == 0) * np.log(rate * (_MIXING + sizes) / _MIXING / (1 + 1e-9 - top_shares))
    surprises, values = np.zeros(key.size + 1), np.zeros(key.size + 1, np.int64)
    found = training.from_odds(odds)
    is_number = isinstance(own, ValueKey)  # whose many exceptions are a heavy tail, and no errors
    is_rule = belief @ sizes >= _DECIDED * (informative @ sizes)
    if is_rule and not (is_number and others.sum() > 2 * minority(len(training.cells))):
        surprises[occupied] = found * (agreeing > others) * (agreeing > 1)
    values[occupied] = top
    tolerated, labels = np.zeros(own.size + 1, bool), {}
    if surprises.any():
        groups, codes = key.codes(training.cells), own.codes(training.cells)
        rows = np.flatnonzero((surprises[groups] > 0) & (codes != values[groups]))
        systematic = codes[rows[training.systematic(own.feature, rows)]]
        counts = [np.bincount(each, minlength=own.size + 1) for each in (systematic, codes)]
        tolerated, labels = 2 * counts[0] > counts[1], training.labels(own, codes, top)
    exceptions = float(others.sum() / sizes.sum())
    return Rule(own.feature, own, key, values, surprises, exceptions, labels, tolerated)
