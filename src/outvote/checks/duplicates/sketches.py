"""Each record's likeliest twins, by weighted MinHash and sorting, without comparing all pairs."""

from typing import NamedTuple

import numpy as np
import polars as pl

from outvote.checks.duplicates.records import Fields, Tokens
from outvote.kernels.jit import helper, kernel

HASHES = 32  # of a sketch. The share that two sketches agree in estimates their Jaccard index.
NEIGHBOURS = 6  # that are kept for each record
_LEAST_AGREEING = 7
_SORTS = 16  # the records are sorted so many times, each by other hashes
_WINDOWS = (30_000, 4), (np.inf, 1)  # up to so many records, each meets so many next ones
_MULTIPLIERS = np.random.default_rng(0).integers(2**63, size=HASHES, dtype=np.uint64) * 2 + 1
_EXPONENTIAL = -np.log((np.arange(4096, dtype=np.float32) + 0.5) / 4096)


class Sketches(NamedTuple):
    """What is kept of every record."""

    hashes: np.ndarray  # (record, hash); all 0 for one that has nothing in common with any other
    fields: np.ndarray  # (record, field): a byte for its value, or 0 for a blank

    @classmethod
    def of(cls, fields: Fields, cells: pl.DataFrame) -> "Sketches":
        tokens = fields.sample_tokens if cells is fields.sample else fields.tokens(cells)
        weights, may_be_shared = fields.weights(tokens)
        digests = cells.select((pl.all().hash() % 255 + 1) * pl.all().is_not_null()).cast(pl.UInt8)
        return cls(min_hashes(tokens, weights * may_be_shared), digests.to_numpy(order="c"))

    def unlikeness(self, ones: np.ndarray, others: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """For each pair, the sum of the `weights` of the fields that both have, and that differ."""
        found = np.zeros(len(ones), np.float32)
        for column, weight in zip(self.fields.T, weights, strict=True):
            first, second = column[ones], column[others]
            found += np.float32(weight) * ((first != second) & (np.minimum(first, second) > 0))
        return found


class Neighbours(NamedTuple):
    """Laid out (record, neighbour), the most similar first."""

    records: np.ndarray  # -1 for none
    agreeing: np.ndarray  # hashes

    def pairs(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each pair once: its two records, and their agreeing hashes."""
        return _pairs(*self)


def min_hashes(tokens: Tokens, weights: np.ndarray) -> np.ndarray:
    found = np.zeros((len(tokens.starts) - 1, HASHES), np.uint16)
    _sketch(*tokens, weights, _MULTIPLIERS, _EXPONENTIAL, found)
    return found


def neighbours(sketches: Sketches, chosen: np.ndarray) -> Neighbours:
    """Among the `chosen` records."""
    shape, chosen = (len(sketches.hashes), NEIGHBOURS), chosen[sketches.hashes[chosen, 0] > 0]
    found = Neighbours(np.full(shape, -1, np.int32), np.zeros(shape, np.uint8))
    window = next(size for most, size in _WINDOWS if len(chosen) <= most)
    for first in range(0, HASHES, HASHES // _SORTS):
        keys = _keys(*sketches, chosen, first)
        order = np.argsort(keys)
        _meet(sketches.hashes, chosen[order], keys[order], window, *found)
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
def _keys(hashes: np.ndarray, fields: np.ndarray, chosen: np.ndarray, first: int) -> np.ndarray:
    """Three hashes, and then two fields, which bring like records together among many that tie."""
    keys = np.zeros(len(chosen), np.uint64)
    for index, record in enumerate(chosen):
        for place in range(first, first + 3):
            keys[index] = keys[index] << np.uint64(16) | np.uint64(hashes[record, place % HASHES])
        for place in range(first // 2, first // 2 + 2):
            keys[index] = keys[index] << np.uint64(8) | np.uint64(
                fields[record, place % fields.shape[1]]
            )
    return keys


@kernel
def _pairs(records: np.ndarray, agreeing: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    most, count = np.count_nonzero(agreeing), 0
    ones, others, alike = (
        np.empty(most, np.int32),
        np.empty(most, np.int32),
        np.empty(most, np.uint8),
    )
    for one in range(len(records)):
        for place, other in enumerate(records[one]):
            if other > one or (other >= 0 and not _has(records[other], one)):
                ones[count], others[count], alike[count] = one, other, agreeing[one, place]
                count += 1
    return ones[:count], others[:count], alike[:count]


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
    if count <= agreeing[place] or _has(records, record):
        return
    while place and agreeing[place - 1] < count:
        records[place], agreeing[place] = records[place - 1], agreeing[place - 1]
        place -= 1
    records[place], agreeing[place] = record, count


@helper
def _has(records: np.ndarray, record: int) -> bool:
    found = False
    for each in records:
        found |= each == record
    return found
