"""Misspelt English words, which need no commoner twin in their column."""

import re
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from outvote.checks.cells.measures.writing import vocabulary
from outvote.checks.columns.english import chance_of_slip, english
from outvote.checks.columns.fault import LIKELY, Fault, Found
from outvote.checks.columns.parsed import Parsed

_WORD = r"[\p{L}\p{M}\d'\u2019_@/\\]+(\.\w+)*"  # so that an address or a path is no word
# The list has the usual spellings of people's names, and the others are just as right.
_OF_PEOPLE = re.compile(r"(?i)(first|given|middle|last|family|sur|fore|full)[\W_]?name|author")
_LEAST_LETTERS, _LEAST_KNOWN = 5, 0.6  # of a word; and the share of a column's that are English
_EXAMINED = 300  # cells that show whether a column is English
_SLIP_RATE = 0.0002  # of words. It is low, since names are far likelier than their letters say
_AGAIN = 0.1  # the chance of the same slip in another text


class _Usage(NamedTuple):
    """A column's words, each counted once for every distinct text that has it."""

    counts: dict[str, int]
    total: int
    new_share: float  # of those that are not English


def find(sample: Parsed) -> Iterator[Fault]:
    for name in filter(sample.is_text, sample.with_role("label", "prose", "key")):
        if _OF_PEOPLE.search(name):
            continue
        text = sample.text(name)
        some = _words(text.gather_every(1 + len(text) // _EXAMINED))["word"]
        if len(some) and vocabulary().has(some).mean() >= _LEAST_KNOWN:
            words = _words(text)
            counts = dict(words["word"].value_counts().rows())
            new_share = (1 + (~vocabulary().has(words["word"])).sum()) / (len(words) + 10)
            usage = _Usage(counts, len(words), float(new_share))
            # In a collection of texts, a slip of the pen does not make one an outlier.
            is_corpus = {*sample.roles.values()} <= {
                "prose",
                "key",
                "none",
            } and sample.roles[name] == "prose"
            locate = partial(_misspelt, name, usage, sample, words)
            yield Fault("spelling", (name,), locate, "column" if is_corpus else "cell")


def _words(cells: pl.Series) -> pl.DataFrame:
    """A line for each `word` of each distinct `text`, if it is of at least three plain letters."""
    texts = cells.drop_nulls().unique().rename("text").to_frame()
    found = pl.col("text").str.to_lowercase().str.extract_all(_WORD).list.unique()
    words = texts.with_columns(word=found).explode("word")
    return words.filter(pl.col("word").str.contains("^[a-z]{3,}$"))


def _misspelt(
    name: str, usage: _Usage, sample: Parsed, sampled: pl.DataFrame, table: Parsed
) -> Found:
    words = sampled if table is sample else _words(table.text(name))
    long = words["word"].filter(words["word"].str.len_bytes() >= _LEAST_LETTERS).unique()
    slips = _slips(long.filter(~vocabulary().has(long)).to_list(), usage)
    mended: dict[str, tuple[str, float]] = {}
    for text, word in sorted(words.filter(pl.col("word").is_in([*slips])).rows()):
        right, chance = mended.get(text, (text, 0))
        mended[text] = _with_word(right, word, slips[word][0]), max(chance, slips[word][1])
    rows = table.where(name, [*mended])
    found = [mended[each] for each in table.text(name)[rows]]
    return Found(rows, [right for right, _ in found], np.array([chance for _, chance in found]))


def _slips(words: list[str], usage: _Usage) -> dict[str, tuple[str, float]]:
    """Of the words that are probably slips: the word that was meant, and the probability."""
    if not words:
        return {}
    language, found = english(), dict[str, tuple[str, float]]()
    for word, meant in language.neighbours([w for w in words if w not in language.counts]):
        uses, of_meant = usage.counts.get(word, 1), usage.counts.get(meant, 0)
        share = (of_meant / (usage.total + _EXAMINED) + language.counts[meant] / language.total) / 2
        slip = _SLIP_RATE * share * chance_of_slip(word, meant)
        slip *= of_meant > 0 or len(meant) > _LEAST_LETTERS  # any short name is near some word
        slip *= _AGAIN ** max(uses - 1 - of_meant // 10, 0)
        chance = slip / (slip + usage.new_share * language.chance_as_new(word) + 1e-300)
        if chance > found.get(word, ("", 0.5))[1] and not language.is_compound(word):
            found[word] = meant, min(chance, LIKELY)
    return found


def _with_word(text: str, word: str, meant: str) -> str:
    """In the letter case of the word that it replaces."""

    def cased(old: re.Match[str]) -> str:
        return meant.upper() if old[0].isupper() else old[0][0] + meant[1:]

    return re.sub(rf"\b{word}\b", cased, text, flags=re.IGNORECASE)
