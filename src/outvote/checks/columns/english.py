"""English words, and the odds that an unknown one is a slip for one of them.

The odds are those of a noisy channel (Kernighan, Church and Gale, 1990): how likely the intended
word is, times how likely this slip is, over how likely a new word is to be spelt so.
"""

import gzip
import json
from collections import defaultdict
from functools import cache
from importlib.resources import files

import numpy as np
from rapidfuzz.distance import OSA
from rapidfuzz.process import cdist

_UNCOUNTED = 50  # what the list gives a word that its corpus hardly has
_SLIPS = {"omitted": 0.35, "exchanged": 0.2, "doubled": 0.12, "added": 0.1, "replaced": 0.23}
_VOWELS, _LETTERS = set("aeiouy"), 26
_BLOCK = 2000  # words that are compared at once


class English:
    def __init__(self, counts: dict[str, int]) -> None:
        self.counts, self.total = counts, sum(counts.values())
        self._common = defaultdict(list)  # by first letter
        for word in (word for word, count in counts.items() if count > _UNCOUNTED):
            if word.isalpha():
                self._common[word[0]].append(word)
        codes = _trigrams([word for words in self._common.values() for word in words])
        trigrams = np.bincount(codes, minlength=27**3).reshape(-1, 27) + 0.1
        self._surprise = -np.log(trigrams / trigrams.sum(axis=1, keepdims=True)).ravel()

    def neighbours(self, words: list[str]) -> list[tuple[str, str]]:
        """Each word beside each common one that is one slip away, and starts as it does."""
        alike, pairs = defaultdict(list), []
        for word in words:
            alike[word[0]].append(word)
        for letter, group in alike.items():
            common = self._common[letter]
            for start in range(0, len(group), _BLOCK):
                some = group[start : start + _BLOCK]
                edits = cdist(some, common, scorer=OSA.distance, score_cutoff=1, dtype=np.uint8)
                pairs += [(some[row], common[column]) for row, column in np.argwhere(edits == 1)]
        return pairs

    def chance_as_new(self, word: str) -> float:
        """That a name or a term which is not in the list is spelt just so."""
        return float(np.exp(-self._surprise[_trigrams([word])].sum()))

    def is_compound(self, word: str) -> bool:
        parts = ((word[:place], word[place:]) for place in range(4, len(word) - 3))
        return any(min(self.counts.get(part, 0) for part in pair) > _UNCOUNTED for pair in parts)


@cache
def english() -> English:
    content = files("spellchecker").joinpath("resources/en.json.gz").read_bytes()
    return English(json.loads(gzip.decompress(content)))


def chance_of_slip(written: str, meant: str) -> float:
    """That a word with one slip in it has just this one."""
    place = next((i for i, pair in enumerate(zip(written, meant)) if len({*pair}) > 1), -1)  # noqa: B905
    if place < 0 or written[:-1] == meant[:-1]:  # a plural, an abbreviation or another language
        return 0.0
    if len(written) < len(meant):
        chance = _SLIPS["omitted"]
    elif len(written) > len(meant):
        is_doubled = written[place] == written[place - 1]
        chance = _SLIPS["doubled"] if is_doubled else _SLIPS["added"] / _LETTERS
    elif written[place + 1 :] != meant[place + 1 :]:
        chance = _SLIPS["exchanged"]
    else:
        are_vowels = {written[place], meant[place]} <= _VOWELS
        chance = _SLIPS["replaced"] / (len(_VOWELS) if are_vowels else _LETTERS)
    return chance / len(meant)


def _trigrams(words: list[str]) -> np.ndarray:
    """A code for each letter and each end of a word, with the two before it."""
    text = "".join(f"``{word}" for word in words) + "`"  # the character before a
    letters = (np.frombuffer(text.encode("ascii", "replace"), np.uint8) - 96).clip(max=26)
    codes = np.convolve(letters.astype(int), [1, 27, 27**2], "valid")
    return codes[codes % 27**2 > 0]
