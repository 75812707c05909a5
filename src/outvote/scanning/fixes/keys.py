"""Values that another cell of the row decides: as a key, or because it holds them too."""

from collections import Counter
from collections.abc import Iterator
from functools import cache

import numpy as np

from outvote.checks.cells.measures.writing import vocabulary
from outvote.operators.tokens import TEXT, TokenCounts
from outvote.scanning.fixes.reference import DOUBTFUL, Reference, Repair
from outvote.stats.groups import PairCounts
from outvote.table.kinds.category import Category

_MOST_KEYS = 60
_COMPARABLE = 4  # a group is judged by the groups of up to so many times its rows
_EXACT = 0.98  # the chance from which a key is taken to have no exceptions
_MOST_ALIKE = 2  # more rows of a group that share another value are a sort of their own
_PLACEHOLDER = TEXT.index("placeholder")
_USUAL = 0.9  # of a column's cells: any key seems to decide a value that so many have


class Keys:
    def __init__(self, reference: Reference) -> None:
        self._reference, self._table = reference, reference.table
        self._digests = cache(lambda name: self._table.text(name).hash().to_numpy())

    def repairs(self, name: str) -> Iterator[Repair]:
        """A rare value may well be true. So only junk gives way to what nearly all rows have, or
        to a key that has exceptions, unless another source agrees.
        """
        codes, roles = self._reference.codes(name), self._table.roles
        others = [n for n, role in roles.items() if n != name and role != "prose"][:_MOST_KEYS]
        found = [*self._by_model(name)]
        for other in others:
            found += self._by_copy(name, other)
        if codes.max() < np.count_nonzero(codes):
            best = np.zeros((2, len(codes)))
            for key in [None, *others]:
                found += self._by_key(name, key, best)
        right = self._table.text(name).filter(self._reference.is_right(name)).drop_nulls()
        counts = right.str.to_lowercase().rename("text").value_counts(normalize=True)
        usual = counts.filter(counts["proportion"] > _USUAL)["text"].to_list()
        junk = self._junk(name, others) if found else set()
        cases = [
            (each.given, *(self._reference.codes(n)[each.place] for n in (name, *each.given)))
            for each in found
        ]
        rows = Counter(case for case, _ in {*zip(cases, (e.place for e in found), strict=True)})
        for each, case in zip(found, cases, strict=True):
            is_exact = each.chance >= _EXACT and rows[case] <= _MOST_ALIKE
            if each.place in junk or (is_exact and each.new.lower() not in usual):
                yield each
            else:
                yield each._replace(chance=min(each.chance, DOUBTFUL))

    def _by_key(self, name: str, key: str | None, best: np.ndarray) -> Iterator[Repair]:
        """The value of the row's group. Without a `key`, the whole column is one group.

        Its chance is the share of the right cells that their own groups would have given back,
        by Laplace's rule of succession. `best` keeps each row's value and chance from earlier
        keys, so that many keys do not all say the same.
        """
        reference, given = self._reference, () if key is None else (key,)
        values = reference.codes(name)
        groups = reference.codes(given[0]) if given else np.ones(len(values), np.int64)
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
        is_better = chances > best[1, wrong]
        is_told = (leaders[own] > 0) & (chances > 0.5)
        is_told &= is_better | (leaders[own] != best[0, wrong])
        best[:, wrong[is_better]] = leaders[own[is_better]], chances[is_better]
        texts = self._table.text(name)[examples[leaders[own[is_told]]]]
        for place, text, chance in zip(wrong[is_told], texts, chances[is_told], strict=True):
            yield Repair(int(place), text, chance, "key" if given else "constant", given)

    def _by_copy(self, name: str, other: str) -> Iterator[Repair]:
        """The other cell, or the stretch of it that holds this one: a year within a date, say."""
        reference, ours, theirs = self._reference, self._table.text(name), self._table.text(other)
        is_usable = reference.is_right(other) & (reference.codes(other) > 0)
        known = np.flatnonzero(is_usable & reference.is_right(name) & (reference.codes(name) > 0))
        if not len(known):
            return
        part, whole = (each[int(known[len(known) // 2])] for each in (ours, theirs))
        if part not in whole:
            return
        if part != whole:
            theirs = theirs.str.slice(whole.rindex(part), len(part))
            is_usable &= (theirs.str.len_chars() == len(part)).fill_null(False).to_numpy()
        are_same = ours.eq_missing(theirs).to_numpy()[is_usable & reference.is_right(name)]
        # A stretch can agree by chance with a value that many rows have.
        tested = len(are_same) if part == whole else min(len(are_same), 10 * ours[known].n_unique())
        if (chance := (are_same.mean() * tested + 1) / (tested + 2)) > 0.5:
            places = (wrong := reference.wrong(name))[is_usable[wrong]]
            for place, text in zip(places.tolist(), theirs[places], strict=True):
                yield Repair(place, text, chance, "copy" if part == whole else "key", (other,))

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
        """The wrong cells that hold no value of this column at all.

        Those are fillers, words among numbers, placeholders such as `test`, and copies of a cell
        beside them from a column that has nothing else in common with theirs.
        """
        reference, wrong = self._reference, self._reference.wrong(name)
        texts, digests = self._table.text(name)[wrong], self._digests(name)
        is_junk = TokenCounts.fit(texts, False, vocabulary()).apply(texts)[:, _PLACEHOLDER] > 0
        for each in reference.evidence:
            if each.columns[0] == name and each.kind in ("filler", "stray"):
                is_junk |= np.isin(wrong, each.rows)
        right = np.unique(digests[reference.is_right(name) & (reference.codes(name) > 0)])
        for other in others:
            is_copied = (digests == self._digests(other))[wrong]
            if is_copied.any() and not np.isin(self._digests(other), right).any():
                is_junk |= is_copied
        return {*wrong[is_junk].tolist()}
