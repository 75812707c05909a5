"""Each record's likeliest twins, by weighted MinHash and sorting, without comparing all pairs."""

from typing import NamedTuple

import numpy as np

from outvote.checks.duplicates.records import Fields, Tokens
from outvote.kernels.jit import helper, kernel

HASHES = 32  # of a sketch. The share that two sketches agree in estimates their Jaccard index.
NEIGHBOURS = 6  # that are kept for each record
_LEAST_AGREEING = 7
_SORTS, _KEY = 16, 4  # the records are sorted so many times, each by so many of the hashes
_WINDOWS = (30_000, 4), (np.inf, 1)  # up to so many records, each meets so many next ones
_MULTIPLIERS = np.random.default_rng(0).integers(2**63, size=HASHES, dtype=np.uint64) * 2 + 1
_EXPONENTIAL = -np.log((np.arange(4096, dtype=np.float32) + 0.5) / 4096)


class Neighbours(NamedTuple):
    """Laid out (record, neighbour), the most similar first."""

    records: np.ndarray  # -1 for none
    agreeing: np.ndarray  # hashes

    def pairs(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each pair once, the most similar first: its two records, and their agreeing hashes."""
        rows, places = np.nonzero(self.records >= 0)
        others = self.records[rows, places]
        is_mutual = (self.records[others] == rows[:, None].astype(np.int32)).any(axis=1)
        kept = np.flatnonzero((rows < others) | ~is_mutual)
        kept = kept[np.argsort(HASHES - self.agreeing[rows[kept], places[kept]], kind="stable")]
        return rows[kept], others[kept].astype(int), self.agreeing[rows[kept], places[kept]]


def sketch(fields: Fields, tokens: Tokens) -> np.ndarray:
    """Laid out (record, hash). A record with nothing that another has gets only zeros."""
    weights, may_be_shared = fields.weights(tokens)
    found = np.zeros((len(tokens.starts) - 1, HASHES), np.uint16)
    _sketch(*tokens, weights * may_be_shared, _MULTIPLIERS, _EXPONENTIAL, found)
    return found


def neighbours(sketches: np.ndarray, chosen: np.ndarray) -> Neighbours:
    """Among the `chosen` records."""
    shape, chosen = (len(sketches), NEIGHBOURS), chosen[sketches[chosen, 0] > 0]
    found = Neighbours(np.full(shape, -1, np.int32), np.zeros(shape, np.uint8))
    window = next(size for most, size in _WINDOWS if len(chosen) <= most)
    for first in range(0, HASHES, HASHES // _SORTS):
        keys = _keys(sketches, chosen, first)
        order = np.argsort(keys)
        _meet(sketches, chosen[order], keys[order], window, *found)
    return found


@kernel
def _sketch(
    starts: np.ndarray,
    hashes: np.ndarray,
    weights: np.ndarray,
    multipliers: np.ndarray,
    exponential: np.ndarray,
    found: np.ndarray,
) -> None:
    """Each hash picks a token with a chance in proportion to its weight."""
    least = np.empty(HASHES, np.float32)
    for record in range(len(found)):
        least[:] = np.inf
        for token in range(starts[record], starts[record + 1]):
            if weights[token] > 0:
                scale, name = np.float32(1) / weights[token], hashes[token] % np.uint64(65535) + 1
                for place in range(HASHES):
                    wait = exponential[hashes[token] * multipliers[place] >> np.uint64(52)] * scale
                    is_first = wait < least[place]
                    least[place] = wait if is_first else least[place]
                    found[record, place] = np.uint16(name) if is_first else found[record, place]


@kernel
def _keys(sketches: np.ndarray, chosen: np.ndarray, first: int) -> np.ndarray:
    keys = np.zeros(len(chosen), np.uint64)
    for index, record in enumerate(chosen):
        for place in range(first, first + _KEY):
            keys[index] = keys[index] << np.uint64(16) | np.uint64(sketches[record, place % HASHES])
    return keys


@kernel
def _meet(
    sketches: np.ndarray,
    order: np.ndarray,
    keys: np.ndarray,
    window: int,
    records: np.ndarray,
    agreeing: np.ndarray,
) -> None:
    """Compares each record with the next few, if they agree in the first hash of their keys."""
    for index in range(len(order)):
        for later in range(index + 1, min(index + 1 + window, len(order))):
            if (keys[index] ^ keys[later]) >> np.uint64(48):
                break
            one, other, count = order[index], order[later], 0
            for place in range(HASHES):
                count += sketches[one, place] == sketches[other, place]
            if count >= _LEAST_AGREEING:
                _insert(records[one], agreeing[one], other, count)
                _insert(records[other], agreeing[other], one, count)


@helper
def _insert(records: np.ndarray, agreeing: np.ndarray, record: int, count: int) -> None:
    place = len(records) - 1
    if count <= agreeing[place]:
        return
    for known in records:
        if known == record:
            return
    while place and agreeing[place - 1] < count:
        records[place], agreeing[place] = records[place - 1], agreeing[place - 1]
        place -= 1
    records[place], agreeing[place] = record, count
