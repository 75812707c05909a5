"""The shapes of text: what is left of a value once its own letters and digits are taken out."""

from dataclasses import dataclass
from typing import Literal, Self

import polars as pl

from outvote.core.record import Record
from outvote.table.text import tidy

_SHARED = 0.1  # of the rows: a word that so many have belongs to the pattern, and to no one row
_UNIVERSAL = 0.8  # and a mark that so many have is part of every value's frame
_WORD, _PROSE = r"[\p{L}\p{M}]+", r"^[\p{L}\p{M} _'\u2019.,/&()\p{Pd}]+$"
_PUNCTUATION = r"[!?:;\"#+*%$,./()\[\]\p{Pd}\u2018\u201c\u201d\u2026]"
_SHORT_NUMBER = r"(^|\s)(\d{1,4}['\u2019]?\p{L}{0,2}|\p{L}\d{1,4})(\s|$)"  # 66, 7th, 3D or K9


@dataclass(frozen=True, eq=False)
class Shape(Record):
    """One way to see values, from the finest to the coarsest.

    | grain | `AB-1234` | `jo.ng@mail.org` |
    |---|---|---|
    | exact | `aa-9999` | `aa.aa@aaaa.aaa` |
    | runs | `a-9` | `a.a@mail.org` |
    | frame | |  `.@.` |
    | classes | `9a` | `@a` |
    """

    grain: Literal["exact", "runs", "frame", "classes"]
    kept: list[str]  # the shared words of "runs", or the marks of "frame"

    @classmethod
    def all_for(cls, text: pl.Series) -> list[Self]:
        """From tidy cells. Names and prose have no pattern but the kinds of character in them."""
        if 2 * text.str.contains(_PROSE).sum() > len(text):
            return [cls("classes", [])]
        words, marks = _common(text, _WORD, _SHARED), _common(text, r"[^\w\s]", _UNIVERSAL)
        words = words if text.n_unique() > 2 / _SHARED else []
        return [cls("exact", []), cls("runs", words), cls("frame", marks), cls("classes", [])]

    def of(self, text: pl.Series) -> pl.Series:
        """Of tidy cells."""
        if self.grain == "frame":
            for mark in self.kept:
                own = f"\\x{{{ord(mark):x}}}"
                text = text.str.replace_all(f"{own}[^{self._marks}]*", mark.replace("$", "$$"))
                text = text.str.replace_all(f"{own}+", mark.replace("$", "$$"))
            return text.str.replace(f"^[^{self._marks}]*", "") if self.kept else text.str.head(0)
        if self.grain == "exact":
            return text.str.replace_all(r"[\p{L}\p{M}]", "a").str.replace_all(r"\d", "9")
        if self.grain == "classes":
            return _classes(text)
        digits = text.str.replace_all(r"\d+", "9")
        token = pl.element()
        is_own = token.str.contains(f"^{_WORD}$") & ~token.is_in(self.kept)
        tokens = digits.str.extract_all(rf"{_WORD}|[^\p{{L}}\p{{M}}]+")
        return tokens.list.eval(pl.when(is_own).then(pl.lit("a")).otherwise(token)).list.join("")

    @property
    def _marks(self) -> str:
        return "".join(f"\\x{{{ord(mark):x}}}" for mark in self.kept)


def _classes(text: pl.Series) -> pl.Series:
    """Among several words, a short number or a mark of punctuation is ordinary writing."""
    text = text.str.replace_all("_", " ")
    is_phrase = text.str.contains(r"\S\s+\S") & text.str.contains(r"\p{L}.*\p{L}")
    words = text.str.replace_all(_PUNCTUATION, " ").str.replace_all(r"\s", "  ")
    text = words.str.replace_all(_SHORT_NUMBER, " ").zip_with(is_phrase.fill_null(False), text)
    bare = text.str.replace_all(r"\d+", "9").str.replace_all(_WORD, "a")
    bare = bare.str.replace_all(r"[\s'\u2019.,/&()\p{Pd}]", "").str.replace_all("a+", "a")
    distinct = bare.drop_nulls().unique()
    return bare.replace(distinct, ["".join(sorted(set(each))) for each in distinct])


def tidy_cells(column: pl.Series) -> pl.Series:
    """A whole number that a float column writes as 7.0 is 7."""
    return tidy(column).str.replace(r"^(\d+)\.0$", "$1")


def _common(text: pl.Series, pattern: str, share: float) -> list[str]:
    found = text.str.extract_all(pattern).list.unique().explode().drop_nulls().rename("found")
    values, counts = found.value_counts()
    return values.filter(counts >= max(share * len(text), 10)).sort().to_list()
