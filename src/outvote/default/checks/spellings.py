"""Near misses of a much commoner value."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from rapidfuzz.distance import OSA
from rapidfuzz.process import cpdist

from outvote.core.record import Record
from outvote.default.checks.cells import Cells, Remark, Row
from outvote.default.checks.check import Check, Training
from outvote.default.checks.rules import Rule
from outvote.table.kinds.category import Category
from outvote.table.text import as_levels

_COMMONER = 3  # the right spelling has at least so many times the rows of a wrong one
_COMPARISONS = 400_000  # in all; each value meets as many of its neighbours as that allows
_WINDOWS = 2, 64


@dataclass(frozen=True, eq=False)
class Lexicon(Record):
    """A column's common values, in which to look up the nearest.

    One slip leaves the start or the end of a value whole. So a value is compared only with its
    neighbours in alphabetical order, read forwards and backwards.
    """

    words: list[str]
    counts: np.ndarray
    window: int
    crowding: np.ndarray  # how far each of them is from the nearest other, sorted
    commoner: float
    reach: float = 0.25  # the share of a value's characters that a slip can change
    alphabet: float = 26
    slips: float = 0.05  # the odds of a slip against a real value with as many rows, before...
    doubt: float = 0.015  # ...the chance of a real one being so alike, which is at least this
    habit: float = 2  # rows for each character: a short value that many share is likelier a code
    crowded: float = 0.3  # where a real value is likelier to be as near, nearness is no sign

    def nearest(self, values: pl.Series, least: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each value, the place of another word with at `least` so many rows, and the edits."""
        steps = np.arange(-self.window, self.window + 1)
        sides = zip(self._orders, (values, values.str.reverse()), strict=True)
        places = np.hstack(
            [
                order[(ordered.search_sorted(own).to_numpy()[:, None] + steps) % len(order)]
                for (ordered, order), own in sides
            ]
        )
        theirs = np.array(self.words, object)[places]
        ours = np.repeat(values.to_numpy(), places.shape[1])
        edits = cpdist(ours, theirs.ravel(), scorer=OSA.distance, dtype=np.int32)
        edits = edits.reshape(places.shape)
        edits[(edits == 0) | (self.counts[places] < least[:, None])] = np.iinfo(np.int32).max
        best = (edits - self.counts[places] / (self.counts.max() + 1)).argmin(axis=1)
        return places[np.arange(len(best)), best], edits[np.arange(len(best)), best]

    def judge(self, values: pl.Series, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each value's nearest word, and the log odds that it is a slip for that word."""
        places, edits = self.nearest(values, self.commoner * counts)
        words = pl.Series(self.words)[places]
        lengths = np.maximum(*(each.str.len_chars().to_numpy() for each in (values, words)))
        is_near = (edits <= np.maximum(self.reach * lengths, 1)) & (edits < lengths)
        same = np.where(is_near, lengths - edits, 0)
        by_chance = lengths * len(self.words) * float(self.alphabet) ** -same.astype(float)
        as_alike = self.crowding.searchsorted(edits / lengths, "right") / len(self.words)
        too_rare = np.sort(self.counts).searchsorted(self.commoner * counts) / len(self.words)
        is_near &= as_alike + (1 - too_rare) * by_chance <= self.crowded
        as_alike += as_alike**2 * len(self.words) / 2  # in a crowd of codes, rare ones are real too
        # The same several slips seldom recur, and a wrong first letter is soon noticed.
        glaring = (values.str.head(1) != words.str.head(1)).to_numpy()
        again = counts.astype(float) ** (np.minimum(edits, 8) + glaring)
        doubt = self.doubt * np.maximum(counts / lengths / self.habit, 1)
        odds = self.counts[places] / again * self.slips / (doubt + by_chance + as_alike)
        is_slip = is_near & ~self._differs(values, words)
        return places, np.where(is_slip, np.log(odds), -np.inf)

    def _differs(self, values: pl.Series, words: pl.Series) -> np.ndarray:
        """Another number, or other words that are all in use, make another value."""
        numbered = values.str.replace_all(r"\d+", "9") == words.str.replace_all(r"\d+", "9")
        tokens = values.str.extract_all(r"\w+")
        once, twice = self._vocabulary  # a value that is itself a word cannot vouch for its own
        in_use = tokens.list.eval(pl.element().is_in(twice)).list.all() | (
            tokens.list.eval(pl.element().is_in(once)).list.all() & ~values.is_in(self.words)
        )
        reworded = in_use & (tokens != words.str.extract_all(r"\w+")) & (tokens.list.len() > 1)
        return (numbered | reworded).to_numpy()

    @cached_property
    def _vocabulary(self) -> tuple[pl.Series, pl.Series]:
        tokens = pl.Series(self.words).str.extract_all(r"\w+").list.unique().explode()
        return tokens.unique().implode(), tokens.filter(tokens.is_duplicated()).unique().implode()

    @cached_property
    def _orders(self) -> list[tuple[pl.Series, np.ndarray]]:
        forms = (words := pl.Series(self.words)), words.str.reverse()
        return [(own.sort(), own.arg_sort().to_numpy()) for own in forms]


@dataclass(frozen=True, eq=False)
class Misspelling(Check):
    text: int  # the feature with the column's text, for values that training never saw
    lexicon: Lexicon
    codes: np.ndarray  # of the lexicon's words
    meant: np.ndarray  # by code: the place of the word that is meant
    odds: np.ndarray  # by code
    offset: float  # from log odds to surprise

    kind = "spelling"
    is_plain = weighs_odds = True

    def surprise(self, cells: Cells) -> np.ndarray:
        odds = self._look_up(cells)[1]
        return np.where(odds > 0, odds + self.offset, 0)

    def expected(self, cells: Cells) -> np.ndarray:
        places, odds = self._look_up(cells)
        return np.where(odds > 0, self.codes[places], np.nan)

    @property
    def vagueness(self) -> float:
        return -999.0

    def describe(self, row: Row, expected: float) -> Remark:
        meant = self.expected(Cells(row.values, np.array([row.index])))[0]
        if expected != meant:  # the rest of its row knows better
            usual = row.spell(self.target, expected)
            text = f"{row.phrase(self.target)}, which is rare; its row suggests {usual}"
        else:
            usual = row.spell(self.target, meant)
            text = f"{row.phrase(self.target)}, probably for the much commoner {usual}"
        return Remark(text, "is misspelt", f"{row.shown(self.target)} for {usual}")

    def _look_up(self, cells: Cells) -> tuple[np.ndarray, np.ndarray]:
        codes = cells[self.target]
        places, odds = self.meant[codes], self.odds[codes]
        if len(new := np.flatnonzero(codes == len(self.odds) - 1)):
            values = as_levels(cells[self.text][new])
            if len(distinct := values.drop_nulls().unique().sort()):
                found, own = self.lexicon.judge(distinct, np.ones(len(distinct)))
                filled = values.is_not_null().to_numpy()
                which = distinct.search_sorted(values.drop_nulls()).to_numpy()
                places[new[filled]], odds[new[filled]] = found[which], own[which]
        return places, odds


def fit_spellings(training: Training) -> list[Check]:
    def fit(feature: int) -> Iterator[Check]:
        category = training.features[feature]
        assert isinstance(category, Category)
        levels, counts = pl.Series(category.levels, dtype=pl.String), category.counts[:-1]
        known = levels.is_not_null().to_numpy()
        codes = np.flatnonzero(known & (counts >= _COMMONER))
        if not len(codes) or category.running:
            return
        rare = np.flatnonzero(known & (_COMMONER * counts <= counts[codes].max()))
        lexicon = _lexicon(levels[codes], counts[codes], len(rare))
        meant, odds = np.zeros(len(counts) + 1, np.int64), np.full(len(counts) + 1, -np.inf)
        if len(rare):
            meant[rare], odds[rare] = lexicon.judge(levels[rare], counts[rare])
        # Among many values that recur, a few are near misses by chance.
        if found := (odds[recurring := np.intersect1d(rare, codes)] > 0).sum():
            odds[recurring] += np.log(found / (found + lexicon.doubt * len(recurring)))
        odds[_vouched_for(feature, codes[meant], odds > 0, training)] = -np.inf
        offset = training.from_odds(0.0)
        yield Misspelling(
            feature, training.beside(feature)[0], lexicon, codes, meant, odds, float(offset)
        )

    labels = [index for index, each in enumerate(training.features) if type(each) is Category]
    return training.each(fit, labels)


def _lexicon(words: pl.Series, counts: np.ndarray, rare: int) -> Lexicon:
    window = int(min(np.clip(_COMPARISONS // 4 // max(rare, 1), *_WINDOWS), len(words) // 2))
    lexicon = Lexicon(words.to_list(), counts, window, np.empty(0), _COMMONER)
    some = np.arange(0, len(words), 1 + len(words) // 1000)
    places, edits = lexicon.nearest(words[some], counts[some] / _COMMONER)
    # Slips that recur are among the words too. They show nothing of how alike real values are.
    is_real = counts[places] < _COMMONER * counts[some]
    distances = np.where(is_real, edits / words[some].str.len_chars().to_numpy(), np.inf)
    return Lexicon(lexicon.words, counts, window, np.sort(distances), _COMMONER)


def _vouched_for(
    feature: int, meant: np.ndarray, is_suspect: np.ndarray, training: Training
) -> np.ndarray:
    """Levels that are real after all, going by the rest of their rows.

    Slips are scattered, so they do not fill some group. And a slip's row is otherwise like the
    rows of the value that is `meant`.
    """
    rows = np.flatnonzero(is_suspect[training.cells[feature]])
    cells, is_real = training.cells.take(rows), training.systematic(feature, rows)
    codes = cells[feature]
    unlike = []
    for rule in (each for each in training.checks if isinstance(each, Rule)):
        if rule.key.feature == feature:
            unlike.append(rule.surprise(cells.replacing(feature, meant[codes])) > 0)
    is_real |= 2 * np.sum(unlike, axis=0) > len(unlike)
    return 2 * np.bincount(codes, is_real, len(meant)) > np.bincount(codes, minlength=len(meant))
