"""Pairs of records, compared field by field."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl
from rapidfuzz.distance import OSA
from rapidfuzz.fuzz import token_set_ratio
from rapidfuzz.process import cpdist
from scipy.sparse import csr_array

from outvote.checks.duplicates.records import SORTS, Fields

# How a field compares, from the most alike.
ABSENT, EQUAL, BLANK, MOVED, SLIP, DIGIT, SIMILAR, NUMBER, OTHER = range(9)
STATES = "absent equal blank moved slip digit similar number other".split()  # noqa: SIM905
_SIMILAR = 0.65


@dataclass(frozen=True)
class Comparison:
    """The first three are laid out (pair, field).

    A field is absent from both records or blank in one; equal; moved to another field; a slip
    apart, or just one digit; similar; the same but for its numbers; or something else.
    """

    states: np.ndarray
    similarity: np.ndarray  # from 0 to 1
    rarity: np.ndarray  # minus the logarithm of the share of the commoner value
    tokens: np.ndarray  # by pair: the cosine, the shorter one's share, and the shared weight

    @classmethod
    def of(cls, fields: Fields, cells: pl.DataFrame, ones: np.ndarray, others: np.ndarray) -> Self:
        """Of the records at these places in `cells`."""
        hashes = np.array([each.hash() * each.is_not_null() for each in cells], np.uint64).T
        counts = np.array([own.at(each) for own, each in zip(fields.values, hashes.T, strict=True)])
        rarity = np.log(len(fields.sample) / np.maximum(counts.T[ones], counts.T[others]).clip(2))
        first, second = hashes[ones], hashes[others]
        states = np.select(
            [(first == 0) & (second == 0), first == second, (first == 0) | (second == 0)],
            [ABSENT, EQUAL, BLANK],
            OTHER,
        ).astype(np.uint8)
        similarity, differ = (states == EQUAL).astype(np.float32), first != second
        for place, column in enumerate(cells):
            pairs = np.flatnonzero(states[:, place] == OTHER)
            is_text = fields.sorts[place] == SORTS.index("text")
            found = _compare(column[ones[pairs]], column[others[pairs]], is_text)
            states[pairs, place], similarity[pairs, place] = found
            if is_text:
                moved = ((first[pairs, place, None] == second[pairs]) & differ[pairs]).any(axis=1)
                states[pairs[moved], place], similarity[pairs[moved], place] = MOVED, 0.9
        tokens = _shared_tokens(fields, cells, ones, others)
        return cls(states, similarity, rarity.astype(np.float32), tokens)

    @cached_property
    def differs(self) -> np.ndarray:
        return self.states > BLANK

    @cached_property
    def conflicts(self) -> np.ndarray:
        """The fields that say something else, and not the same thing in another way."""
        return np.isin(self.states, (DIGIT, NUMBER, OTHER))


def _compare(ones: pl.Series, others: pl.Series, is_text: bool) -> tuple[np.ndarray, np.ndarray]:
    """The states and similarities of texts that differ."""
    first, second = ones.to_list(), others.to_list()
    edits = cpdist(first, second, scorer=OSA.distance)
    longer = np.maximum(ones.str.len_chars().to_numpy(), others.str.len_chars().to_numpy())
    similarity, is_slip = 1 - edits / longer, (edits <= 1 + longer // 10) & (longer > 2)
    letters = [each.str.replace_all(r"[0-9 .,:/-]+", "") for each in (ones, others)]
    in_numbers = (letters[0] == letters[1]).to_numpy()
    bare = [each.str.replace_all(r"[ .,:/()-]+", "") for each in (ones, others)]
    in_marks = (bare[0] == bare[1]).to_numpy()
    is_slip, in_numbers = is_slip | in_marks, in_numbers & ~in_marks
    if is_text:
        rest = np.flatnonzero(~is_slip & ~in_numbers)
        some = ones[rest].to_list(), others[rest].to_list()
        similarity[rest] = np.maximum(similarity[rest], cpdist(*some, scorer=token_set_ratio) / 110)
    tests = [is_slip & in_numbers, is_slip, in_numbers, is_text & (similarity >= _SIMILAR)]
    return np.select(tests, [DIGIT, SLIP, NUMBER, SIMILAR], OTHER), similarity


def _shared_tokens(
    fields: Fields, cells: pl.DataFrame, ones: np.ndarray, others: np.ndarray
) -> np.ndarray:
    tokens = fields.tokens(cells)
    names = (tokens.hashes >> np.uint64(34)).astype(np.int32)
    vectors = csr_array((fields.weights(tokens)[0], names, tokens.starts), (len(cells), 2**30))
    vectors.sum_duplicates()
    totals, lengths = vectors.sum(axis=1), np.sqrt(vectors.power(2).sum(axis=1))
    shared = vectors[ones].minimum(vectors[others])
    weight, cosine = (
        shared.sum(axis=1),
        shared.power(2).sum(axis=1) / lengths[ones] / lengths[others],
    )
    return np.c_[cosine, weight / np.minimum(totals[ones], totals[others]), weight]
