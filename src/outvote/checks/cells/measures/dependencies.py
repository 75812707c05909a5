"""Functional dependencies: how a cell's group votes, under the keys that best decide its column."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from outvote.checks.cells.check import SILENT, Check, constants, named
from outvote.checks.cells.training import Key, Training
from outvote.kernels.jit import kernel
from outvote.operators.graph import call
from outvote.stats.groups import PairCounts
from outvote.table.kinds.category import Category

_MOST_KEYS, _MOST_PAIRS, _COMPARED_ROWS = 48, 20_000, 6000
_LEAST_AGREEMENT = 0.1  # beyond chance, as Cohen's kappa
_DECIDING, _FEW = 0.5, 16
_SHORTFALL = 8  # a pair that chance would give so many times as often is suspected


def fit(training: Training) -> list[Check]:
    targets = [
        key for key in training.keys if not (training.is_cycle(key) or _moves_on(key, training))
    ]
    keys = targets[:_MOST_KEYS]
    if len(keys) < 2:
        return []
    codes = np.array([each.codes[training.compared] for each in targets], np.int32)
    sizes = np.array([each.size + 1 for each in targets])
    # Laid out (key; agreement, coverage or shortfall; target).
    ties = np.array(training.map(lambda groups: _compare(groups, codes, sizes), codes[: len(keys)]))
    columns = np.array([training.column(each.features[0]) for each in targets])
    ties *= (columns[: len(keys), None] != columns)[:, None]
    # Among many amounts most pairs are rare, so those count only where one decides the other.
    is_amount = np.array([training.role(k.features[0]) == "quantity" for k in targets]) & (
        sizes > _FEW
    )
    is_loose = (is_amount[: len(keys), None] | is_amount) & (ties[:, 0] < _DECIDING)
    ties *= ~is_loose[:, None]

    places = {each.features[0]: place for place, each in enumerate(targets)}

    def fit_column(index: int) -> Iterator[Check]:
        target = places[index]
        agreement, coverage, shortfall = ties[:, :, target].T
        ranked = np.argsort(-(agreement**3 * coverage**0.5), kind="stable")[:2]
        chosen = [key for key in ranked if agreement[key] > _LEAST_AGREEMENT]
        slots = dict(zip(("key", "second_key"), chosen, strict=False))
        shortfall = np.where(np.isin(np.arange(len(keys)), chosen), 0, shortfall)
        slots |= {"pairing": shortfall.argmax()} if shortfall.max() > _SHORTFALL else {}
        for slot, key in slots.items():
            reverse = ties[target, 0, key] if target < len(keys) else np.nan
            known = {"agreement": agreement[key], "coverage": coverage[key], "reverse": reverse}
            yield _vote(slot, targets[target], keys[key], known, training)

    return training.each(fit_column, [*places])


def _moves_on(key: Key, training: Training) -> bool:
    """Whether it counts the calendar, so that each of its values will mean another time."""
    return training.role(key.features[0]) == "time" and isinstance(
        training.schema.features[key.features[0]], Category
    )


def _vote(slot: str, target: Key, key: Key, known: dict[str, Any], training: Training) -> Check:
    is_grouped = key.codes < key.size
    pairs = PairCounts.of(key.codes[is_grouped], target.codes[is_grouped])
    leader, first, second = pairs.leaders(key.size + 1)
    sizes = np.bincount(pairs.groups, pairs.weights, key.size + 1)
    shares = np.bincount(target.codes, minlength=target.size + 1).clip(1) / len(target.codes)
    has_all = len(pairs.weights) <= _MOST_PAIRS  # else those that only one row has are not kept
    kept = np.flatnonzero(pairs.weights > (not has_all))
    joint = pairs.groups[kept] * (target.size + 1.0) + pairs.values[kept]
    order = np.argsort(joint)
    place = call("find", key.node * (target.size + 1.0) + target.node, joint[order])
    seen = call("take", np.r_[pairs.weights[kept][order], 0], place)
    count = np.maximum(seen, 1)
    size, top, runner_up, usual = (
        call("take", each, key.node) for each in (sizes, first, second, leader)
    )
    is_usual, share = (target.node == usual) | (count >= top), call("take", shares, target.node)
    rival = np.where(is_usual, runner_up, top)
    kinds = np.bincount(pairs.groups, minlength=key.size + 1)
    leads = np.bincount(leader, (first > second) * first, target.size + 1) / len(target.codes)
    measured = {
        "size": size,
        "count": count,
        "support": (count - 1) / np.maximum(size - 1, 1),
        "rival": rival,
        "rival_share": rival / np.maximum(size - count, 1),
        "outvoted": rival / count,
        "shortfall": size * share / count,
        "values": call("take", kinds, key.node),
        "leading": call(
            "take", leads / shares, target.node
        ),  # of its value's rows, those that lead
        "rival_is_blank": usual == target.blank,
        "key_is_blank": key.node == key.blank,
    }
    large = sizes > 2
    exceptions = (sizes - first)[large]
    known |= {
        "groups": large.sum(),
        "pure_share": np.mean(exceptions == 0) if large.any() else np.nan,
        "exception_share": exceptions.sum() / max(sizes[large].sum(), 1),
        "scatter": (kinds[large] - 1).sum() / max(exceptions.sum(), 1),  # errors seldom repeat
    }
    is_outvoted, is_short = ~is_usual & (2 * top > size), measured["shortfall"] > _SHORTFALL
    doubt = (
        1 - top / (size - count + 1) * known["agreement"] ** 0.25 if known["agreement"] > 0 else 0.9
    )
    return Check(
        "dependency" if slot != "pairing" and known["agreement"] > _DECIDING else "pairing",
        (*target.features, *key.features),
        is_outvoted | is_short,
        [named(slot, [*measured], call("stack", *measured.values()))],
        constants(slot, **known),
        np.where(top > 1, call("take", target.values, usual), np.nan),
        np.where(
            is_outvoted,
            doubt * 1.2,
            np.where(
                call("take", shares * len(target.codes), target.node) > 4 * count, 0.95, SILENT
            ),
        ),
        {"count": seen, "size": size, "is_counted": training.is_whole and has_all}
        | training.labels(target, leader[first > 1]),
    )


def _compare(groups: np.ndarray, codes: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """How a key's groups decide each target. Large groups are cut, so that many are seen."""
    counts = np.bincount(groups)
    order = np.argsort(groups.astype(np.min_scalar_type(len(counts))), kind="stable")  # by radix
    ranks = np.arange(len(order)) - (counts.cumsum() - counts)[groups[order]]
    rows = order[ranks < max(8, _COMPARED_ROWS // np.count_nonzero(counts))]
    rows = rows[counts[groups[rows]] > 1][: 2 * _COMPARED_ROWS]
    found = np.zeros((3, len(codes)))
    found[1] = counts[counts > 1].sum() / len(groups)
    _agreements(groups[rows], codes.take(rows, axis=1), sizes, found)
    return found


@kernel
def _agreements(
    groups: np.ndarray, codes: np.ndarray, sizes: np.ndarray, found: np.ndarray
) -> None:
    """Cohen's kappa within groups, and how far the rarest pair falls short of chance."""
    total = len(groups)
    for target in range(len(codes) if total else 0):
        values, (overall, counts) = codes[target], np.zeros((2, sizes[target]))
        for value in values:
            overall[value] += 1
        start, agreeing, shortfall = 0, 0.0, 0.0
        for stop in range(1, total + 1):
            counts[values[stop - 1]] += 1
            if stop < total and groups[stop] == groups[start]:
                continue
            for value in values[start:stop]:
                if counts[value]:
                    agreeing += counts[value] * (counts[value] - 1) / max(stop - start - 1, 1)
                    shortfall = max(
                        shortfall, (stop - start) * overall[value] / total / counts[value]
                    )
                    counts[value] = 0
            start = stop
        chance = (overall * (overall - 1)).sum() / total / max(total - 1, 1)
        found[0, target] = max(agreeing / total - chance, 0) / max(1 - chance, 1e-9)
        found[2, target] = shortfall
