"""Values that another cell of the row decides: as a key, or because the two are always the same."""

from collections.abc import Iterator
from functools import cache
from itertools import islice

import numpy as np

from outvote.checks.cells.measures.writing import vocabulary
from outvote.operators.tokens import TEXT, TokenCounts
from outvote.scanning.fixes.reference import Reference, Repair
from outvote.stats.groups import PairCounts
from outvote.table.kinds.category import Category

_MOST_KEYS = 60
_COMPARABLE = 4  # a group is judged by the groups of up to so many times its rows
_USUAL = 0.9  # of a column's cells: any key seems to decide a value that so many have


class Keys:
    def __init__(self, reference: Reference) -> None:
        self._reference, self._table = reference, reference.table
        self._digests = cache(lambda name: self._table.text(name).hash().to_numpy())

    def repairs(self, name: str) -> Iterator[Repair]:
        """A rare value may well be true, so only junk gives way to what nearly all rows have."""
        codes, roles = self._reference.codes(name), self._table.roles
        others = [each for each, role in roles.items() if each != name and role != "prose"]
        right = self._table.text(name).filter(self._reference.is_right(name)).drop_nulls()
        counts = right.str.to_lowercase().rename("text").value_counts(normalize=True)
        usual = counts.filter(counts["proportion"] > _USUAL)["text"].to_list()
        found = [*self._by_model(name)]
        for other in others[:_MOST_KEYS]:
            found += self._by_copy(name, other)
        if codes.max() < np.count_nonzero(codes):
            for key in [None, *others[:_MOST_KEYS]]:
                found += self._by_key(name, key)
        # Columns of the same few labels, such as yes and no, agree by chance.
        unlike = (each for each in others if not self._has(each, usual[0]))
        junk = self._junk(name, [*islice(unlike, _MOST_KEYS)]) if usual else set()
        return (each for each in found if each.new.lower() not in usual or each.place in junk)

    def _by_key(self, name: str, key: str | None) -> Iterator[Repair]:
        """The value of the row's group. Without a `key`, the whole column is one group.

        Its chance is the share of the right cells that their own groups would have given back,
        by Laplace's rule of succession.
        """
        reference, given = self._reference, () if key is None else (key,)
        values = reference.codes(name)
        groups = reference.codes(key) if given else np.ones(len(values), np.int64)
        is_usable = reference.is_right(*given) & (groups > 0)
        known = np.flatnonzero(is_usable & reference.is_right(name))
        sizes, wrong = np.bincount(groups[known], minlength=groups.max() + 1), reference.wrong(name)
        if not len(wrong := wrong[is_usable[wrong] & (sizes[groups[wrong]] > 0)]):
            return
        leaders, agreeing, _ = PairCounts.of(groups[known], values[known]).leaders(len(sizes))
        order, own = np.argsort(sizes), groups[wrong]
        ends = sizes[order].searchsorted(_COMPARABLE * (sizes[own] + 1), "right") - 1
        tested, passed = ((each * (each > 1))[order].cumsum()[ends] for each in (sizes, agreeing))
        chances = np.minimum((passed + 1) / (tested + 2), agreeing[own] / sizes[own])
        examples = np.zeros(values.max() + 1, np.int64)
        examples[values[known]] = known
        is_told = (leaders[own] > 0) & (chances > 0.5)
        texts = self._table.text(name)[examples[leaders[own[is_told]]]]
        for place, text, chance in zip(wrong[is_told], texts, chances[is_told], strict=True):
            yield Repair(int(place), text, chance, "key" if given else "constant", given)

    def _by_copy(self, name: str, other: str) -> Iterator[Repair]:
        reference = self._reference
        is_usable = reference.is_right(other) & (reference.codes(other) > 0)
        are_same = self._are_same(name, other)[is_usable & reference.is_right(name)]
        if (chance := (are_same.sum() + 1) / (len(are_same) + 2)) > 0.5:
            places = (wrong := reference.wrong(name))[is_usable[wrong]]
            for place, text in zip(places.tolist(), self._table.text(other)[places], strict=True):
                yield Repair(place, text, chance, "copy", (other,))

    def _by_model(self, name: str) -> Iterator[Repair]:
        """The keys that the model learnt, which a small batch is too short to show."""
        reference, wrong = self._reference, self._reference.wrong(name)
        for check, feature, given in reference.predictions(name):
            if check.kind == "dependency" and type(feature) is Category:
                expected, doubts = map(reference.evaluate, (check.expected, check.error))
                is_told = reference.is_right(*given) & np.isfinite(expected) & (doubts < 0.5)
                for place in wrong[is_told[wrong]].tolist():
                    if new := feature.replacement(expected[place]):
                        yield Repair(place, new, 1 - doubts[place], "key", given)

    def _junk(self, name: str, others: list[str]) -> set[int]:
        """The wrong cells that hold a placeholder such as `test`, or another column's value."""
        reference, wrong = self._reference, self._reference.wrong(name)
        texts, digests = self._table.text(name)[wrong], self._digests(name)
        measured = TokenCounts.fit(texts, False, vocabulary()).apply(texts)
        is_copied = np.any([self._are_same(name, each)[wrong] for each in others], axis=0)
        is_new = ~np.isin(digests[wrong], digests[reference.is_right(name)])
        # Any short text, such as 1 or Y, is in some other cell by chance.
        is_copied = is_copied & is_new & (texts.str.len_chars().to_numpy() > 1)
        return {*wrong[(measured[:, TEXT.index("placeholder")] > 0) | is_copied].tolist()}

    def _has(self, name: str, lower: str) -> bool:
        return (self._table.text(name).str.to_lowercase() == lower).any()

    def _are_same(self, name: str, other: str) -> np.ndarray:
        return self._digests(name) == self._digests(other)
