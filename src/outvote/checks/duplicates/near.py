"""Pairs of records that are probably one thing, though they differ."""

from collections.abc import Callable, Iterator
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np
import polars as pl
from safetensors.numpy import load
from scipy.special import expit, logit

from outvote.checks.duplicates.comparing import EQUAL, SLIP, Comparison
from outvote.checks.duplicates.grouping import are_upheld
from outvote.checks.duplicates.measuring import Context
from outvote.checks.duplicates.records import SORTS, Fields
from outvote.checks.duplicates.sketches import HASHES, Neighbours, Sketches, neighbours
from outvote.operators.trees import Trees

TREES_FILE = "trees.safetensors"
_CONTEXT_RECORDS = 1500
_FIRST_BATCH, _GROWTH = 4000, 6  # pairs; each batch of an input in parts takes a pass over it
_BLOCK = 100_000  # pairs that are compared at once
_FRUITLESS = 0.02  # of the least similar pairs of a batch: with fewer twins, the search ends
_WIDESPREAD = 0.05  # of the records have twins, in a table that was never cleaned of them
_RARER = 1.5  # log odds: most tables that the trees learnt from had twins, and most others do not
Fetch = Callable[[np.ndarray], pl.DataFrame]  # ascending rows, as `Fields.cells`


class Pairs(NamedTuple):
    ones: np.ndarray
    others: np.ndarray
    probability: np.ndarray
    differing: np.ndarray  # (pair, field): whether the two are not equal there

    def only(self, kept: np.ndarray) -> "Pairs":
        return Pairs(*(each[kept] for each in self))


class Measured(NamedTuple):
    ones: np.ndarray
    others: np.ndarray
    values: np.ndarray  # (pair, measurement)
    differing: np.ndarray
    is_renumbered: np.ndarray  # the two differ only in having other keys
    could_be_chance: np.ndarray
    shares_key: np.ndarray


def find_twins(fields: Fields, sketches: Sketches, chosen: np.ndarray, fetch: Fetch) -> Pairs:
    """Among the `chosen` records, the most similar pairs first, for as long as twins turn up.

    Unless twins are widespread, two sorts of pair are left out: those that chance could give, and
    those that differ only in their keys, which are for the test of exact repeats.
    """
    found, explained, keyed = [_no_pairs(fields)], [np.empty(0, bool)], [np.empty(0, bool)]
    for batch in batches(fields, sketches, chosen, fetch):
        earlier = len(found)
        for each in batch:
            chances = expit(learnt_trees().apply(each.values))
            found.append(Pairs(each.ones, each.others, chances, each.differing))
            explained.append(each.is_renumbered | each.could_be_chance)
            keyed.append(each.shares_key)
        is_twin = np.concatenate([each.probability for each in found[earlier:]]) > 0.5
        if is_twin[len(is_twin) // 2 :].mean() < _FRUITLESS:
            break
    pairs = Pairs(*map(np.concatenate, zip(*found, strict=True)))
    is_twin = are_upheld(pairs.ones, pairs.others, pairs.probability)
    is_telling = is_twin & ~np.concatenate(explained)
    if are_widespread(pairs.only(is_telling), fields.total):
        return pairs.only(is_twin)
    # The more pairs are tried, the likelier a false one; but a shared key is suspect in itself.
    doubt = _RARER + np.log(max(len(pairs.ones) / _FIRST_BATCH, 1)) / 2
    chances = expit(logit(pairs.probability) - doubt * ~np.concatenate(keyed))
    return pairs._replace(probability=chances).only(is_telling & (chances > 0.5))


def are_widespread(pairs: Pairs, total: int) -> bool:
    return len(np.union1d(pairs.ones, pairs.others)) > max(_WIDESPREAD * total, 20)


def batches(
    fields: Fields, sketches: Sketches, chosen: np.ndarray, fetch: Fetch
) -> Iterator[Iterator[Measured]]:
    """Ever larger batches of ever less similar pairs, each in blocks."""
    near = neighbours(sketches, chosen)
    ones, others, agreeing = near.pairs()
    weights = (
        fields.information * (fields.sorts != SORTS.index("key")) / (fields.information.sum() + 1)
    )
    order = np.argsort(sketches.unlikeness(ones, others, weights) - agreeing / np.float32(HASHES))
    ones, others, agreeing = ones[order], others[order], agreeing[order]
    having = np.flatnonzero(near.records[:, 0] >= 0)
    some = having[:: 1 + len(having) // _CONTEXT_RECORDS]
    nearest = some, near.records[some, 0].astype(int)
    start, size, context = 0, _FIRST_BATCH, None

    def compare(first: np.ndarray, second: np.ndarray) -> Comparison:
        used, places = np.unique(np.r_[first, second], return_inverse=True)
        return Comparison.of(fields, cells[rows.searchsorted(used)], *np.split(places, 2))

    def measure(block: slice) -> Measured:
        assert context is not None
        first, second = ones[block], others[block]
        pairs = compare(first, second)
        values = context.measure(pairs, _ranks(near, first, second, agreeing[block]))
        is_key, differing = fields.sorts == SORTS.index("key"), pairs.states > EQUAL
        is_renumbered = (pairs.conflicts & is_key | ~differing).all(axis=1)
        shares_key = (np.isin(pairs.states, (EQUAL, SLIP)) & is_key).any(axis=1)
        verdicts = is_renumbered, context.could_be_chance(pairs), shares_key
        return Measured(first, second, values, differing, *verdicts)

    while start < len(ones):
        stop = min(start + size, len(ones))
        cells = fetch(rows := np.unique(np.r_[ones[start:stop], others[start:stop], *nearest]))
        context = context or Context(fields, compare(*nearest), len(having) / fields.total)
        yield (measure(slice(at, min(at + _BLOCK, stop))) for at in range(start, stop, _BLOCK))
        start, size = stop, size * _GROWTH


def _ranks(near: Neighbours, ones: np.ndarray, others: np.ndarray, own: np.ndarray) -> np.ndarray:
    """How a pair's likeness stands among that of its two records' other neighbours."""
    margins = np.array(
        [own[:, None] - near.agreeing[each].astype(float) for each in (ones, others)]
    )
    found = [
        own,
        *(pool(margins[:, :, place], axis=0) for place in (0, 1, -1) for pool in (np.min, np.max)),
    ]
    return np.array(found).T / HASHES


def _no_pairs(fields: Fields) -> Pairs:
    rows = np.empty(0, int)
    return Pairs(rows, rows, np.empty(0), np.empty((0, len(fields.sorts)), bool))


@cache
def learnt_trees() -> Trees:
    """`python -m training.duplicates` makes them."""
    return Trees(**load(files(__package__).joinpath(TREES_FILE).read_bytes()))
