"""Misspellings and variants, by a noisy channel.

A text that the column has is likely to be meant in proportion to its rows, if one slip would turn
it into the wrong one. It competes with the texts that the column has not shown.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import polars as pl
from rapidfuzz import process
from rapidfuzz.distance import OSA

from outvote.checks.cells.measures.writing import vocabulary
from outvote.scanning.fixes.reference import DOUBTFUL, Reference, Repair
from outvote.table.kinds.category import Category

COMMONER = 3  # times: short of that, neither of two spellings is the right one
_WORD = re.compile(r"\b[^\W\d_]{4,}\b")
_CODE = re.compile(r"\d+|\b\w\b")  # what tells `ward 3` from `ward 8`, and `type A` from `type B`
_LEAST_CHARACTERS = 3  # shorter texts are all near one another
_MOST_COMPARED = 50_000_000  # pairs of texts in one column


class _Meant(NamedTuple):
    text: str
    chance: float
    slip: str


def repairs(reference: Reference, name: str) -> Iterator[Repair]:
    if name in reference.table.quantities:
        return
    text, wrong = reference.table.text(name), reference.wrong(name)
    suspects, is_date = Counter[str](text[wrong]), name in reference.table.dates
    right = Counter[str](text.filter(reference.is_right(name)).drop_nulls())
    right |= Counter({each: rows for each, rows in _learnt(reference, name) if not suspects[each]})
    texts = _Dictionary(right)
    words = _Dictionary(Counter(word for each in right for word in _WORD.findall(each)))
    found = {
        each: _meant(each, rows, texts, words)
        for each, rows in suspects.most_common(_MOST_COMPARED // max(len(right), 1))
        if texts.counts[each.lower()] <= rows
    }
    for place, each in zip(wrong.tolist(), text[wrong], strict=True):
        # One slip turns a date into any of many, which the column need not have.
        if (meant := found.get(each)) and (meant.slip == "variant" or not is_date):
            yield Repair(place, *meant)


def _learnt(reference: Reference, name: str) -> Iterator[tuple[str, int]]:
    """The labels that recurred in training, each with its rows."""
    for each in reference.table.schema.categories:
        if each.column == name and type(each) is Category:
            known = zip(each.levels, each.labels, each.counts.tolist(), strict=False)
            yield from ((label, rows) for level, label, rows in known if level and rows > 1)


class _Dictionary:
    """Texts in lower case, each with its count and the way that it is most often written."""

    def __init__(self, counts: Counter[str]) -> None:
        self.counts, self._written = Counter[str](), dict[str, str]()
        for text, count in counts.most_common():
            self.counts[text.lower()] += count
            self._written.setdefault(text.lower(), text)
        self._texts, self._by_letters = [*self.counts], defaultdict(list)
        for text in self._texts:
            self._by_letters[_letters(text)].append(text)
        # Where many texts occur once, as many others have not occurred at all (Good and Turing).
        singles = sum(count == 1 for count in self.counts.values())
        self._unseen = (singles + 0.1) / (len(self._texts) + 1)

    def meant(self, written: str) -> _Meant | None:
        slips = dict(self._slips(text := written.lower()))
        slips.pop(text, None)
        if not slips:
            return None
        best = max(slips, key=self.counts.__getitem__)
        chance = self.counts[best] / (sum(self.counts[each] for each in slips) + self._unseen)
        if slips[best] != "variant" and _may_be_meant(text, best):
            chance = min(chance, DOUBTFUL)
        return _Meant(self._written[best], chance, slips[best])

    def _slips(self, text: str) -> Iterator[tuple[str, str]]:
        """The texts that one slip would turn into this one, each with the kind of slip."""
        if len(start := text.removesuffix(".")) >= _LEAST_CHARACTERS:
            yield from ((each, "cut") for each in self._texts if each.startswith(start))
        near = process.extract(text, self._texts, scorer=OSA.distance, score_cutoff=1, limit=None)
        yield from (
            (e, "spelling") for e, *_ in near if max(len(e), len(text)) >= _LEAST_CHARACTERS
        )
        yield from ((each, "variant") for each in self._by_letters.get(_letters(text), ()))


def _letters(text: str) -> str:
    """Without an article, spaces and marks. Those before a digit count, as in 1.5 and -3."""
    return re.sub(r"^the\s+|[\s.,'-](?!\d)|(?<!\d)\s", "", text)


def _may_be_meant(text: str, other: str) -> bool:
    """Whether it is another code, or another word of English, as Iran is beside Iraq."""
    ours, theirs = (_CODE.findall(each) for each in (text, other))
    if ours != theirs and len(ours) == len(theirs):
        return True
    words, others = ({*re.findall(r"\w+", each)} for each in (text, other))
    new = pl.Series([*words - others], dtype=pl.String)
    if not len(new):  # whole words are missing, as from `card` beside `card refund`
        return len(words) < len(others)
    return bool((vocabulary().has(new) & (new.str.len_chars().to_numpy() > 3)).all())


def _meant(text: str, rows: int, texts: _Dictionary, words: _Dictionary) -> _Meant | None:
    """For a wrong text that so many rows have."""
    if not (meant := texts.meant(text)):
        return _with_word_meant(text, words)
    return meant if rows == 1 or texts.counts[meant.text.lower()] >= COMMONER * rows else None


def _with_word_meant(text: str, words: _Dictionary) -> _Meant | None:
    """For a text with just one word that its column lacks.

    Letters that are exchanged or doubled seldom make another name. Other slips do, as in Aransas.
    """
    new = [each for each in _WORD.finditer(text) if each[0].lower() not in words.counts]
    if len(new) != 1 or not (meant := words.meant(old := new[0][0])) or meant.slip != "spelling":
        return None
    word = meant.text.lower()
    is_doubled = len(old) > len(word) and _undoubled(old.lower()) == _undoubled(word)
    if not (is_doubled or sorted(word) == sorted(old.lower())):
        meant = meant._replace(chance=min(meant.chance, DOUBTFUL))
    word = word.upper() if old.isupper() else word.capitalize() if old.istitle() else word
    return meant._replace(text=text[: new[0].start()] + word + text[new[0].end() :])


def _undoubled(word: str) -> str:
    return re.sub(r"(.)\1+", r"\1", word)
