"""Tables in which several sources report the same records, and disagree."""

from dataclasses import dataclass

import numpy as np

from outvote.default.checks.cells import Remark, Row
from outvote.default.checks.check import Check, Training
from outvote.default.checks.keys import Key, ValueKey
from outvote.default.checks.rules import Rule, Tally
from outvote.table.kinds.category import Category
from outvote.table.kinds.number import Number
from outvote.table.kinds.time import Cycle, Interval

_AGREEMENT = 0.3  # of two reports of one record, in a column where chance gives...
_CHANCE = 0.1  # ...at most this
_ROUNDS = 5


@dataclass(frozen=True, eq=False)
class Consensus(Rule):
    """The value that most sources report, each weighted by how often it agrees with the others."""

    def describe(self, row: Row, expected: float) -> Remark:
        usual = self.written(expected) or row.spell(self.target, expected, exact=True)
        said = row.phrase(self.target)
        return Remark(
            f"{said}; the best sources have {usual} when {row.conditions(self.given)}",
            f"differs from other reports of its {row.names(self.given)}",
            f"{row.shown(self.target)} for {usual}",
        )


def fit_reports(training: Training) -> list[Check]:
    """A key names a record if it decides every column, but for one that names the source."""
    keys, features = training.keys, training.features
    scored = [i for i, each in enumerate(features) if isinstance(each, Number | Category)]
    own = {i for i in scored if not isinstance(features[i], Cycle | Interval)}
    places = {key.feature: index for index, key in enumerate(keys.keys) if key.feature in own}
    if len(places) < max(len(own), 3):
        return []
    for record in (index for index in places.values() if type(keys.keys[index]) is Key):
        others = [index for index in places.values() if index != record]
        reported = [index for index in others if _is_reported(record, index, training)]
        sources = [index for index in others if index not in reported]
        if len(reported) > 1 and len(sources) == 1 and _reports_once(record, sources[0], training):
            return _fit_consensus(record, sources[0], reported, training)
    return []


def _filled(index: int, training: Training) -> np.ndarray:
    """The key's codes, with a blank as no group."""
    key, codes = training.keys.keys[index], training.keys.codes[index]
    if isinstance(key, ValueKey):
        return np.where(np.isnan(training.cells[key.feature]), key.size, codes)
    levels = training.features[key.feature].levels  # type: ignore[attr-defined]
    return np.where(codes == levels.index(None), key.size, codes) if None in levels else codes


def _is_reported(record: int, index: int, training: Training) -> bool:
    sizes = [training.keys.keys[each].size for each in (record, index)]
    tally = Tally.of(_filled(record, training), sizes[0], _filled(index, training), sizes[1])
    pairs = tally.sizes @ (tally.sizes - 1)
    agree = pairs and tally.counts @ (tally.counts - 1) / pairs >= _AGREEMENT
    return bool(agree and tally.shares @ tally.shares <= _CHANCE)


def _reports_once(record: int, source: int, training: Training) -> bool:
    keys, codes = training.keys.keys, training.keys.codes
    pairs = np.unique(codes[record].astype(np.int64) * (keys[source].size + 1) + codes[source])
    is_named = type(keys[source]) is Key and not training.features[keys[source].feature].running  # type: ignore[attr-defined]
    return is_named and len(pairs) >= 0.95 * len(codes[record]) >= 2.5 * keys[record].size


def _fit_consensus(
    record: int, source: int, reported: list[int], training: Training
) -> list[Check]:
    key = training.keys.keys[record]
    groups = _filled(record, training)
    sources = training.keys.codes[source]
    columns = [(training.keys.keys[index], _filled(index, training)) for index in reported]
    count, weights = sources.max() + 1, np.ones(sources.max() + 1)
    for _ in range(_ROUNDS):
        votes = [
            _vote(groups, key.size, codes, own.size, weights[sources]) for own, codes in columns
        ]
        agreed = sum(
            np.bincount(sources, codes == top[groups], count)
            for (_, codes), (top, _) in zip(columns, votes, strict=True)
        )
        # A blank counts against its source too: one that leaves much out is seldom the first hand.
        accuracy = (agreed + 1) / (len(columns) * np.bincount(sources) + 2)
        weights = accuracy / (1 - accuracy)
    checks: list[Check] = []
    for (own, codes), (top, margins) in zip(columns, votes, strict=True):
        surprises = training.from_odds(np.log(10) + 5 * margins) * (margins > 0)
        labels = training.labels(own, codes, top)
        checks.append(
            Consensus(
                own.feature, own, key, top, surprises, 0.0, labels, np.zeros(own.size + 1, bool)
            )
        )
    return checks


def _vote(
    groups: np.ndarray, size: int, values: np.ndarray, levels: int, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each group's heaviest value, and by what share of its weight that leads the next."""
    known = (groups < size) & (values < levels)
    pairs, which = np.unique(
        groups[known].astype(np.int64) * levels + values[known], return_inverse=True
    )
    totals = np.bincount(which, weights[known])
    order = np.lexsort((-totals, pairs // levels))
    (own, value), totals = np.divmod(pairs[order], levels), totals[order]
    firsts = np.flatnonzero(np.diff(own, prepend=-1))
    seconds = np.where(np.r_[own[1:], -1] == own, np.r_[totals[1:], 0], 0)[firsts]
    top, margins = np.zeros(size + 1, np.int64), np.zeros(size + 1)
    top[own[firsts]], margins[own[firsts]] = value[firsts], 1 - seconds / totals[firsts]
    return top, margins
