"""The measurements of a pair of records, from which trees judge whether they are one thing.

Rows can be alike by nature, as twins are, or one shop's inspections. Those differ in the same
fields each time, and agree in the rest to the letter. So a pair is also measured against the
table's other close pairs.
"""

import numpy as np

from outvote.checks.duplicates.comparing import (
    BLANK,
    DIGIT,
    EQUAL,
    MOVED,
    SIMILAR,
    SLIP,
    STATES,
    Comparison,
)
from outvote.checks.duplicates.records import SORTS, Counts, Fields

_CLOSE = 0.5  # of a pair's information agrees
_VARIED = 0.6  # of the most information that a field can have


class Context:
    """From the pairs of some records with their nearest neighbours. A `share` of all have one."""

    def __init__(self, fields: Fields, nearest: Comparison, share: float) -> None:
        self._fields, self._most = fields, np.log(len(fields.sample))
        self._weights = fields.information + 0.1
        self._is_key = fields.sorts == SORTS.index("key")
        self._is_varied = fields.information > _VARIED * self._most
        agreement = self._agreement(nearest)
        is_close = (agreement > _CLOSE) & (self._evidence(nearest) > 0)
        states, count = nearest.states[is_close], is_close.sum()
        filled = (states >= EQUAL).sum(axis=0) - (states == BLANK).sum(axis=0) + 2
        self._conflicting = (nearest.conflicts[is_close].sum(axis=0) + 0.2) / filled
        self._differing = (nearest.differs[is_close].sum(axis=0) + 0.2) / filled
        self._patterns = Counts.of(self._pattern(nearest)[is_close])
        self._count, is_retyped = count, np.isin(states, (MOVED, SLIP, SIMILAR))
        telling = self._conflicting * self._weights * ~self._is_key / self._most
        self._constants = [
            np.log(fields.total),
            len(fields.sorts),
            self._weights.sum() / self._most,
            self._is_varied.sum(),
            *(self._weights @ (fields.sorts == i) / self._weights.sum() for i in range(len(SORTS))),
            share * count / max(len(is_close), 1),
            count,
            *(
                (each.any(axis=1).sum() / (count + 1))
                for each in (is_retyped, states == SLIP, states == BLANK)
            ),
            (is_retyped @ self._weights).sum() / self._weights.sum() / (count + 1),
            agreement[is_close].sum() / (count + 1),
            telling.max(),
            telling.sum(),
        ]

    def measure(self, pairs: Comparison, ranks: np.ndarray) -> np.ndarray:
        """Laid out (pair, measurement). `ranks` are those that the sketches give."""
        states, weights, sorts = pairs.states, self._weights, self._fields.sorts
        present = np.maximum((states >= EQUAL) @ weights, 0.1)
        conflicts, is_equal = pairs.conflicts & ~self._is_key, states == EQUAL
        differs, is_alike = pairs.differs & ~self._is_key, (states == EQUAL) | (states == SLIP)
        found = [self._agreement(pairs), self._evidence(pairs), *pairs.tokens.T, *ranks.T]
        for state in range(1, len(STATES)):
            has = states == state
            found += [has.sum(axis=1), has @ weights / present, has @ self._is_varied.astype(int)]
        for sort in range(len(SORTS)):
            own = sorts == sort
            lowest = np.where(pairs.differs[:, own], pairs.similarity[:, own], 1).min(1, initial=1)
            found += [lowest, *(each[:, own].sum(axis=1) for each in (is_alike, pairs.conflicts))]
            found.append((pairs.conflicts[:, own] * weights[own]).max(1, initial=0) / self._most)
        alike = self._patterns.at(self._pattern(pairs))
        found += [
            pairs.similarity[:, np.argmax(weights * ~self._is_key)],
            ((1 - pairs.similarity) * differs * pairs.rarity).sum(axis=1) / self._most,
            ((1 - pairs.similarity) * differs * pairs.rarity).max(axis=1) / self._most,
            (conflicts * self._conflicting).max(axis=1),
            (conflicts * self._conflicting * weights).max(axis=1) / self._most,
            (differs * self._differing * weights).max(axis=1) / self._most,
            np.where(pairs.differs, self._differing, 1).min(axis=1),
            (is_equal * self._conflicting * pairs.rarity).max(axis=1) / self._most,
            is_alike @ -np.log(1 - self._conflicting),
            alike,
            alike / (self._count + 1),
        ]
        constants = np.tile(self._constants, (len(states), 1))
        return np.ascontiguousarray(np.c_[np.array(found).T, constants], np.float32)

    def could_be_chance(self, pairs: Comparison) -> np.ndarray:
        """For each pair. Numbers that are a digit apart are common, and so count for nothing."""
        is_near_number = (pairs.states == DIGIT) & ~self._is_key
        return self._evidence(pairs, ~is_near_number) < 0

    def _agreement(self, pairs: Comparison) -> np.ndarray:
        """The share of their information in which they agree, but for keys that are just other."""
        weights = ((pairs.states == EQUAL) | pairs.differs & ~self._is_key) * self._weights
        return (weights * _credit(pairs)).sum(axis=1) / np.maximum(weights.sum(axis=1), 0.1)

    def _evidence(self, pairs: Comparison, counted: np.ndarray | bool = True) -> np.ndarray:
        """How rare their agreement is for independent fields, as a power of the rows, less 1.5."""
        return (pairs.rarity * _credit(pairs) * counted).sum(axis=1) / np.log(
            self._fields.total
        ) - 1.5

    def _pattern(self, pairs: Comparison) -> np.ndarray:
        """A number for the set of fields that conflict."""
        return pairs.conflicts @ 2 ** np.arange(len(self._weights))


def _credit(pairs: Comparison) -> np.ndarray:
    """Unrelated texts are a little alike too, so that counts for nothing."""
    return np.where(pairs.states <= SIMILAR, pairs.similarity, 0)
