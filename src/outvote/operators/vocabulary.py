"""The words of a language, as a Bloom filter, and what people write in place of a value."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np
import polars as pl

from outvote.core.record import Record
from outvote.core.validation import check_array
from outvote.kernels.jit import helper, kernel
from outvote.operators.tokenising import BASE, DIGIT, encoded, hash_of, key_of

_BYTES, _PROBES = 2**16, 5  # of 60,000 words, so that 1 in 60 other words seems to be listed


@dataclass(frozen=True, eq=False)
class Vocabulary(Record):
    bits: np.ndarray
    placeholders: np.ndarray  # (text; the hash of its letters, or its rank)

    def __post_init__(self) -> None:
        check_array("bits", self.bits, np.uint8, _BYTES)
        check_array("placeholders", self.placeholders, np.int64, len(self.placeholders), 2)

    @classmethod
    def of(cls, words: list[str]) -> Self:
        bits, (lowered, _, starts) = (
            np.zeros(_BYTES, np.uint8),
            encoded(pl.Series(words, dtype=pl.String)),
        )
        _add(lowered, starts, bits)
        return cls(bits, np.empty((0, 2), np.int64))

    def has(self, words: pl.Series) -> np.ndarray:
        lowered, _, starts = encoded(words)
        return _are_listed(lowered, starts, self.bits)

    def with_placeholders(self, *ranks: list[str]) -> Self:
        """The first list has the rank 1. Marks, spaces and repeated letters make no difference."""
        found = []
        for rank, texts in enumerate(ranks, 1):
            lowered, classes, starts = encoded(pl.Series(texts, dtype=pl.String))
            found += [(_stem(lowered[a:b], classes[a:b]), rank) for a, b in pairwise(starts)]
        return replace(self, placeholders=np.array(found, np.int64))


@kernel
def _stem(text: np.ndarray, classes: np.ndarray) -> int:
    content, last = 0, 0
    for place, each in enumerate(text):
        if classes[place] >= DIGIT and each != last:
            content, last = content * BASE + each, each
    return content


@helper
def placeholder_rank(placeholders: np.ndarray, text: np.ndarray, classes: np.ndarray) -> int:
    stem = _stem(text, classes)
    for index in range(len(placeholders) if len(text) > 1 else 0):
        if placeholders[index, 0] == stem:
            return placeholders[index, 1]
    return 0


@helper
def is_listed(bits: np.ndarray, word: int) -> bool:
    """For a word's hash."""
    for probe in range(_PROBES):
        place = np.int64(key_of(probe, word)) % (8 * _BYTES)
        if not bits[place // 8] & (1 << place % 8):
            return False
    return True


@kernel
def _add(lowered: np.ndarray, starts: np.ndarray, bits: np.ndarray) -> None:
    for index in range(len(starts) - 1):
        word = hash_of(lowered[starts[index] : starts[index + 1]])
        for probe in range(_PROBES):
            place = np.int64(key_of(probe, word)) % (8 * _BYTES)
            bits[place // 8] |= 1 << place % 8


@kernel
def _are_listed(lowered: np.ndarray, starts: np.ndarray, bits: np.ndarray) -> np.ndarray:
    found = np.empty(len(starts) - 1, np.bool_)
    for index in range(len(found)):
        found[index] = is_listed(bits, hash_of(lowered[starts[index] : starts[index + 1]]))
    return found
