"""Operators that only migrated models use, since no others can express what those computed."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator

from outvote.operators.graph import Operator
from outvote.operators.spelling import NearestWord
from outvote.table.text import as_levels, tidy

_WORD = r"[\p{L}\p{M}]+"
_PUNCTUATION = r"[!?:;\"#+*%$,./()\[\]\p{Pd}\u2018\u201c\u201d\u2026]"
_SHORT_NUMBER = r"(^|\s)(\d{1,4}['\u2019]?\p{L}{0,2}|\p{L}\d{1,4})(\s|$)"  # 66, 7th, 3D or K9


@dataclass(frozen=True, eq=False)
class SlipOdds(Operator):
    """Format 2's, for each row: the place of the word that is meant, and the log odds of a slip."""

    nearest: NearestWord
    meant: np.ndarray  # by code
    odds: np.ndarray  # by code. Those of a level that training never saw are worked out.
    crowding: np.ndarray  # how far each word is from the nearest other, sorted
    commoner: float
    reach: float
    alphabet: float
    slips: float
    doubt: float
    habit: float
    crowded: float

    def apply(self, codes: np.ndarray, cells: pl.Series) -> np.ndarray:
        found = np.c_[self.meant[codes], self.odds[codes]]
        new = np.flatnonzero(codes == len(self.odds) - 1)
        values = as_levels(cells[new])
        if values.count():
            found[new[values.is_not_null().to_numpy()]] = self._judge(values.drop_nulls())
        return found

    def _judge(self, values: pl.Series) -> np.ndarray:
        counts, size = self.nearest.counts, len(self.nearest.words)
        places, edits = self.nearest.apply(values, np.full(len(values), self.commoner)).T[:2]
        words = pl.Series(self.nearest.words)[places]
        lengths = np.maximum(*(each.str.len_chars().to_numpy() for each in (values, words)))
        is_near = (edits <= np.maximum(self.reach * lengths, 1)) & (edits < lengths)
        by_chance = (
            lengths * size * float(self.alphabet) ** -np.where(is_near, lengths - edits, 0.0)
        )
        as_alike = self.crowding.searchsorted(edits / lengths, "right") / size
        is_near &= as_alike + np.mean(counts >= self.commoner) * by_chance <= self.crowded
        as_alike += as_alike**2 * size / 2
        doubt = self.doubt * np.maximum(1 / lengths / self.habit, 1)
        odds = np.log(counts[places] * self.slips / (doubt + by_chance + as_alike))
        return np.c_[places, np.where(is_near & ~self._differs(values, words), odds, -np.inf)]

    def _differs(self, values: pl.Series, words: pl.Series) -> np.ndarray:
        """Another number, or other words that are all in use, make another value."""
        numbered = values.str.replace_all(r"\d+", "9") == words.str.replace_all(r"\d+", "9")
        tokens = values.str.extract_all(r"\w+")
        once, twice = self._vocabulary  # a value that is itself a word cannot vouch for its own
        in_use = tokens.list.eval(pl.element().is_in(twice)).list.all() | (
            tokens.list.eval(pl.element().is_in(once)).list.all()
            & ~values.is_in(self.nearest.words)
        )
        reworded = in_use & (tokens != words.str.extract_all(r"\w+")) & (tokens.list.len() > 1)
        return (numbered | reworded).to_numpy()

    @cached_property
    def _vocabulary(self) -> tuple[pl.Series, pl.Series]:
        tokens = pl.Series(self.nearest.words).str.extract_all(r"\w+").list.unique().explode()
        return tokens.unique().implode(), tokens.filter(tokens.is_duplicated()).unique().implode()


@dataclass(frozen=True, eq=False)
class ShapeMatch(Operator):
    """Format 2's test of whether a text lacks all of the usual shapes."""

    grain: str  # "exact", "runs", "frame" or "classes"
    kept: list[str]  # the shared words of "runs", or the marks of "frame"
    usual: list[str]

    def apply(self, cells: pl.Series) -> np.ndarray:
        text = tidy(cells).str.replace(r"^(\d+)\.0$", "$1")
        distinct = text.drop_nulls().unique()
        odd = (
            distinct.filter(~self._shapes(distinct).is_in(self.usual))
            if len(distinct)
            else distinct
        )
        return text.is_in(odd.implode()).fill_null(False).to_numpy()

    def _shapes(self, text: pl.Series) -> pl.Series:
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


class Direction(BaseEstimator):
    """Format 1's member: how far a row lies in the direction in which the consensus rose."""

    centre_: np.ndarray
    slopes_: np.ndarray

    def __init__(self, ridge: float) -> None:
        self.ridge = ridge

    def score_samples(self, X: np.ndarray) -> np.ndarray:
        return -np.maximum(((X - self.centre_) * self.slopes_).sum(axis=1), 0)
