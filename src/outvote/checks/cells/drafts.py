"""Candidate models of a number, and the search for the keys that best explain what they leave."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import Self

import numpy as np

from outvote.checks.cells.training import Key, Numeric, Training
from outvote.operators.graph import call
from outvote.operators.groups import GroupMedians
from outvote.operators.regression import Term
from outvote.operators.transform import Transform
from outvote.stats.groups import gains, is_graded
from outvote.stats.robust import median_of, spread_of
from outvote.table.kinds.calendar import Period
from outvote.table.kinds.number import Number

_MOST_KEYS, _KEYS_EACH = 48, 3  # that are tried, and that one number may have
_FEW_VALUES = 16  # a number with no more is a key even if it has decimals
_GRADED = 32  # and one with more may be a mere quantity
_PAIRED, _MOST_PAIRS = 8, 2**18  # so many of the smallest keys are tried in pairs
_LEAST_GAIN = 0.1  # in log likelihood for each row: less is not worth a condition in a reason
_CHANCE_GAIN = 15  # in all: the best of many useless keys hardly gains more


@dataclass(frozen=True)
class Draft:
    """A candidate, as far as it is fitted on the rows of a `Search`."""

    transform: Transform
    intercept: float
    terms: list[tuple[int, Term]]  # each with its feature
    choices: list[tuple[int, ...]]  # its keys, or pairs of them, by their places
    residuals: np.ndarray
    actual: np.ndarray

    @classmethod
    def of_median(cls, transform: Transform, values: np.ndarray) -> Self:
        actual = transform.apply(values)
        middle = median_of(actual)
        return cls(transform, middle, [], [], actual - middle, actual)

    @cached_property
    def error(self) -> float:
        """The log of a row's typical error in the user's units. Far rows count as merely far."""
        known = np.isfinite(self.residuals)
        if not len(distances := np.abs(self.residuals[known])):
            return np.inf
        typical = np.minimum(distances, 5 * (spread_of(distances) or distances.mean())).mean()
        stretch = self.transform.stretch(self.actual[known])
        errors = np.hypot(typical * stretch, self.transform.step / 4)
        return float(np.log(errors).mean()) + 0.02 * self.transform.is_log  # a tie goes to plain


def best_of(drafts: Sequence[Draft]) -> Draft:
    return min(drafts, key=lambda draft: draft.error)


class Search:
    """The rows and the keys on which drafts are compared. Copies of a row are left out."""

    def __init__(self, training: Training) -> None:
        self.training, features = training, training.schema.features

        def is_usable(key: Key) -> bool:
            read = features[key.features[0]]
            if isinstance(read, Number):
                return key.size <= _FEW_VALUES or read.decimals == 0
            return not isinstance(read, Period) or read.has_seasons

        self.rows = training.compared[~training.is_copy[training.compared]]
        self.keys = [*filter(is_usable, training.keys)][:_MOST_KEYS]
        self._codes = np.array([key.codes[self.rows] for key in self.keys], np.int32)
        self._sizes = np.array([key.size for key in self.keys])
        self._may_be_graded = [
            isinstance(features[key.features[0]], Number) and key.size > _GRADED
            for key in self.keys
        ]

    def key(self, choice: tuple[int, ...]) -> Key:
        first, *others = (self.keys[index] for index in choice)
        if not others:
            return first
        second = others[0]
        joint = first.codes * (second.size + 1.0) + second.codes
        pairs = np.unique(joint[(first.codes < first.size) & (second.codes < second.size)])
        node = call("find", first.node * (second.size + 1.0) + second.node, pairs)
        features = (*first.features, *second.features)
        return Key(features, node, self.training.evaluate(node), len(pairs), pairs, -1)

    def with_keys(self, draft: Draft, target: Numeric) -> Draft:
        """Each next key is the one that best explains what the earlier ones leave."""
        column = self.training.column
        allowed = [
            i
            for i, key in enumerate(self.keys)
            if column(key.features[0]) != column(target.feature)
        ]
        for _ in range(_KEYS_EACH if allowed else 0):
            if draft.terms and draft.error < np.log(0.27 * draft.transform.step):
                break  # what is left is finer than the values are written
            used = [index for choice in draft.choices for index in choice]
            if not (choice := self._best_key(draft.residuals, allowed, used)):
                break
            draft = self.with_choices(draft, [choice])
        return draft

    def with_choices(self, draft: Draft, choices: list[tuple[int, ...]]) -> Draft:
        residuals = draft.residuals
        for key in map(self.key, choices):
            codes = key.codes[self.rows]
            offsets = GroupMedians.fit(codes, key.size, residuals).apply(codes, residuals)
            residuals = residuals - np.nan_to_num(offsets)
        return replace(draft, choices=[*draft.choices, *choices], residuals=residuals)

    def _best_key(
        self, residuals: np.ndarray, allowed: list[int], used: list[int]
    ) -> tuple[int, ...]:
        """The key or the pair that predicts the residuals best, if any is worth having."""
        known = np.isfinite(residuals)
        if not (unit := spread_of(residuals) or (known.any() and np.abs(residuals[known]).mean())):
            return ()
        values, codes = (
            np.arcsinh(residuals[known] / (3 * unit)),
            self._codes.compress(known, axis=1),
        )

        def tried(choices: list[tuple[int, ...]]) -> dict[tuple[int, ...], float]:
            pairs = np.array([(each[0], each[-1]) for each in choices], np.int64).reshape(-1, 2)
            return dict(
                zip(choices, gains(values, codes, self._sizes, pairs).tolist(), strict=True)
            )

        least = max(_LEAST_GAIN, _CHANCE_GAIN / len(values))
        found = tried([(index,) for index in allowed if index not in used])
        for (index,) in [*found]:
            if (
                self._may_be_graded[index]
                and found[index,] > least
                and is_graded(values, codes[index])
            ):
                del found[index,]
        allowed = [index for index in allowed if not self._may_be_graded[index]]
        leaders = [
            *used,
            *(each[0] for each in found if found[each] == max(found.values()) > least),
        ]
        smallest = sorted(allowed, key=self._sizes.__getitem__)[: 0 if used else _PAIRED]
        pairs = dict.fromkeys(
            [*combinations(smallest, 2), *((a, b) for a in leaders for b in allowed)]
        )
        possible = [
            (a, b) for a, b in pairs if a != b and self._sizes[a] * self._sizes[b] <= _MOST_PAIRS
        ]
        # A pair must beat what its two keys would gain one after the other.
        for pair, gain in tried([*possible]).items():
            if gain > least + sum(max(found.get((index,), 0), 0) for index in pair):
                found[pair] = gain
        best = max(found, key=found.__getitem__, default=())
        return best if best and found[best] > least else ()
