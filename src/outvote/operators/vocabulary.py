"""The words of a language, as a Bloom filter."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from outvote.core.record import Record
from outvote.core.validation import check_array
from outvote.kernels.jit import helper, kernel
from outvote.operators.tokenising import encoded, hash_of, key_of

_BYTES, _PROBES = 2**16, 5  # of 60,000 words, so that 1 in 60 other words seems to be listed


@dataclass(frozen=True, eq=False)
class Vocabulary(Record):
    bits: np.ndarray

    def __post_init__(self) -> None:
        check_array("bits", self.bits, np.uint8, _BYTES)

    @classmethod
    def of(cls, words: list[str]) -> Self:
        bits, (lowered, _, starts) = (
            np.zeros(_BYTES, np.uint8),
            encoded(pl.Series(words, dtype=pl.String)),
        )
        _add(lowered, starts, bits)
        return cls(bits)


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
