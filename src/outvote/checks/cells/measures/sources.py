"""Truth discovery, for tables in which several sources report the same records and disagree."""

import numpy as np

from outvote.checks.cells.check import Check, named
from outvote.checks.cells.training import Key, Training
from outvote.operators.graph import call
from outvote.stats.groups import PairCounts
from outvote.table.kinds.category import Category
from outvote.table.kinds.number import Number
from outvote.table.kinds.time import Cycle, Interval

_AGREEMENT = 0.3  # of two reports of one record, in a column where chance gives...
_CHANCE = 0.1  # ...at most this
_ROUNDS = 5


def fit(training: Training) -> list[Check]:
    """A key names a record if it decides every column, but for one that names the source."""
    read = set(training.of_type(Number | Category)) - set(training.of_type(Cycle | Interval))
    keys = [key for key in training.keys if key.features[0] in read]
    if len(keys) < max(len(read), 3):
        return []
    for record in (key for key in keys if training.role(key.features[0]) in ("label", "code")):
        reported, sources = list[Key](), list[Key]()
        for key in (key for key in keys if key is not record and len(sources) < 2):
            (reported if _is_reported(record, key) else sources).append(key)
        if len(reported) > 1 and len(sources) == 1 and _reports_once(record, sources[0], training):
            return _fit_votes(record, sources[0], reported, training)
    return []


def _count(record: Key, key: Key, weights: np.ndarray | None = None) -> PairCounts:
    filled = (key.codes != key.blank) & (key.codes < key.size) & (record.codes != record.blank)
    weights = weights if weights is None else weights[filled]
    return PairCounts.of(record.codes[filled], key.codes[filled], weights)


def _is_reported(record: Key, key: Key) -> bool:
    pairs = _count(record, key)
    sizes, totals = (np.bincount(each, pairs.weights) for each in (pairs.groups, pairs.values))
    agreeing = pairs.weights @ (pairs.weights - 1)
    return bool(
        agreeing > _AGREEMENT * sizes @ (sizes - 1)
        and totals @ totals <= _CHANCE * totals.sum() ** 2
    )


def _reports_once(record: Key, source: Key, training: Training) -> bool:
    read = training.schema.features[source.features[0]]
    is_named = type(read) is Category and not read.running
    pairs = len(PairCounts.of(record.codes, source.codes).groups)
    return is_named and pairs >= 0.95 * len(training) >= 2.5 * record.size


def _fit_votes(record: Key, source: Key, reported: list[Key], training: Training) -> list[Check]:
    """Each source's vote weighs the odds that it agrees with the others'."""
    reports = len(reported) * np.bincount(source.codes, minlength=source.size + 1)
    accuracy = np.full(source.size + 1, 0.5)
    for _ in range(_ROUNDS):
        weights = (accuracy / (1 - accuracy))[source.codes]
        votes = [_count(record, key, weights).leaders(record.size + 1) for key in reported]
        agreed = sum(
            np.bincount(source.codes, key.codes == leader[record.codes], source.size + 1)
            for key, (leader, _, _) in zip(reported, votes, strict=True)
        )
        # A blank counts against its source too: one that leaves much out is seldom the first hand.
        accuracy = (agreed + 1) / (reports + 2)
    checks = []
    for key, (leader, first, second) in zip(reported, votes, strict=True):
        margin = call(
            "take", np.where(first > 0, 1 - second / np.maximum(first, 1e-9), 0), record.node
        )
        usual = call("take", leader, record.node)
        differs = (key.node != usual) & (margin > 0)
        measured = call("stack", differs, margin, call("take", accuracy, source.node))
        checks.append(
            Check(
                "dependency",
                (*key.features, *record.features),
                differs,
                [named("sources", "differs margin accuracy", measured)],
                expected=call("take", key.values, usual),
                error=-0.75,
                facts={"by_sources": True} | training.labels(key, leader),
            )
        )
    return checks
