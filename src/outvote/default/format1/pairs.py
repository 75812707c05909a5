"""Categories that are odd beside another."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from outvote.default.format1.evidence import CellTest, Evidence, Remark
from outvote.default.format1.groupings import Grouping
from outvote.default.format1.phrases import Words, share
from outvote.default.format1.tails import rarity

_PAIR_BONUS = 1.2  # a broken rule says more than a rare value does


@dataclass(frozen=True, eq=False)
class RarePairings(CellTest):
    """Two levels that are each common, and almost never meet."""

    kind = "dependency"
    groupings: list[Grouping]
    pairs: np.ndarray  # (check, target's grouping or the given one)
    counts: list[np.ndarray]  # (target's code, given code)

    @cached_property
    def _by_codes(self) -> list[np.ndarray]:
        return [_pairing_deviations(table) for table in self.counts]

    def deviations(self, rows: Evidence) -> np.ndarray:
        checks = zip(self._by_codes, self.pairs, strict=True)
        return np.column_stack([z[rows.groups[:, a], rows.groups[:, b]] for z, (a, b) in checks])

    def expected(self, rows: Evidence) -> np.ndarray:
        found = []
        for counts, (a, b) in zip(self.counts, self.pairs, strict=True):
            target, commonest = self.groupings[a], counts[:-1].argmax(axis=0)[rows.groups[:, b]]
            if target.values is not None:
                found.append(target.values[commonest])
            else:
                is_blankness = target.feature < rows.shaped.shape[1]
                found.append(np.where(is_blankness, np.nan, commonest))
        return np.column_stack(found)

    def describe(self, check: int, expected: float, row: Evidence, words: Words) -> Remark:
        target, given = (self.groupings[index] for index in self.pairs[check])
        own, group = row.groups[0, self.pairs[check]]
        counts = self.counts[check][:, group]
        if np.isnan(expected):
            usual = "a blank" if counts[:-1].argmax() else "a value"
        else:
            usual = words.value(target.feature, expected)
        text = (
            f"{words.cell(target.feature)}, as in {share(counts[own], counts.sum())} where "
            f"{words.cell(given.feature)}; {usual} is usual there"
        )
        return Remark((target.feature, given.feature), text)


def _pairing_deviations(counts: np.ndarray) -> np.ndarray:
    """How rare each target is in each group, as far as it is rarer there than everywhere."""
    in_group = counts.sum(axis=0)
    by_chance = counts.sum(axis=1, keepdims=True) * in_group / max(counts.sum(), 1)
    z = np.minimum(rarity(counts, in_group), rarity(counts, 6 * by_chance)) + _PAIR_BONUS
    z *= by_chance >= 10 * np.maximum(counts, 0.5)
    z[-1], z[:, -1] = 0, 0
    return z
