"""Rows that were entered twice, and repeats in a column whose values are otherwise unique."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from outvote.default.checks.surprise import FALSE_SHARE
from outvote.default.reason import DUPLICATE, Reason
from outvote.pipeline.across.coincidence import Coincidence, repeats_by_chance
from outvote.pipeline.across.survey import Conclusion, Setting, Survey
from outvote.pipeline.findings import Finding, counted
from outvote.table.column import quoted
from outvote.table.kinds.number import Duration, Number
from outvote.table.kinds.unscored import Unscored
from outvote.table.table import Table
from outvote.table.text import as_text

_MOST_IDENTIFIERS = 4
# Past these shares of the rows, repeating is just how the table works.
_MOST_EXACT, _MOST_RENUMBERED, _MOST_REUSED = 0.2, 0.05, 0.02
_CHANCE_SHARE = 0.25  # if chance gives this much of what repeats, it may as well give all
_RELOADED, _LOAD_WEIGHT = 0.1, 30.0  # so many more repeats than in training fail a batch
_LEAST_RELOADED = 12  # distinct rows, whose counts chance makes all even once in 4,000 times
_SCORE = 1.35  # about that of a cell that is clearly past its limit
_MOST_EXAMINED = 200_000  # repeated rows, of an input in parts


class _Repeats(NamedTuple):
    rows: np.ndarray  # ascending
    firsts: np.ndarray  # for each of those, the first row that is like it
    copies: np.ndarray  # and how many there are in all

    @classmethod
    def among(cls, digests: np.ndarray, left_out: np.ndarray) -> Self:
        ordered = np.sort(digests)  # a hash table would take several times the memory
        repeated = pl.Series(np.unique(ordered[1:][ordered[1:] == ordered[:-1]])).implode()
        rows = np.flatnonzero(
            pl.Series(digests).is_in(repeated).to_numpy() & (digests != 0) & ~left_out
        )
        _, first, which, counts = np.unique(digests[rows], True, True, True)
        return cls(rows, rows[first][which], counts[which]).only(counts[which] > 1)

    def only(self, kept: np.ndarray) -> Self:
        return type(self)(*(each[kept] for each in self))

    def are_few_or_alike(self, few: float) -> bool:
        """Rows that repeat by nature do so twice, three times, four times and on."""
        if len(self.later) <= few:
            return True
        rows = np.bincount(self.copies)
        return bool(rows.max() > max(0.8 * len(self.rows), (_LEAST_RELOADED - 1) * rows.argmax()))

    @property
    def later(self) -> np.ndarray:
        return self.rows[self.rows != self.firsts]


class _Found(NamedTuple):
    finding: Finding
    repeats: _Repeats
    opening: str  # of a row's reason

    def reasons(self, row: int) -> list[Reason]:
        place = min(int(self.repeats.rows.searchsorted(row)), len(self.repeats.rows) - 1)
        if self.repeats.rows[place] != row:
            return []
        others = counted(self.repeats.copies[place] - 1, "other row")
        return [Reason(self.finding.columns, f"{self.opening} {others}", DUPLICATE)]


class Duplicates(Survey):
    """It keeps a digest of each row, and of each row without each of its identifiers."""

    def __init__(self, setting: Setting) -> None:
        self._setting, present = setting, _comparable(setting.sample[:1]).columns
        columns = [each for each in setting.schema.columns if type(each) is not Unscored]
        self._names = [each.name for each in columns if each.name in present]
        identifiers = [each.name for each in columns if each.names_rows and each.name in present]
        self._identifiers = identifiers[:_MOST_IDENTIFIERS]
        self._numbers = [
            each for each in setting.schema.numbers if type(each) in (Number, Duration)
        ]
        self._steps = {
            each.column: 10.0**-each.decimals for each in self._numbers if each.decimals >= 0
        }
        self._digests: list[np.ndarray] = []

    @classmethod
    def begin(cls, setting: Setting) -> Self:
        return cls(setting)

    def see(self, part: Table) -> None:
        cells = _comparable(part).select(self._names)
        digests = [cells.hash_rows()]
        for name in self._identifiers:
            rest = cells.drop(name).hash_rows() if cells.width > 1 else digests[0]
            digests += [rest, cells[name].hash() * cells[name].is_not_null()]
        self._digests.append(np.array(digests))

    def conclude(self, scores: np.ndarray) -> Conclusion:
        found, scores = list(self._find(np.hstack(self._digests))), scores.copy()
        repeated, total = sum(len(each.repeats.later) for each in found), len(scores)
        memory = self._setting.detector.memory_
        if self._setting.is_training:
            memory["repeated"] = repeated / total
        elif repeated >= max((_RELOADED + 3 * memory.get("repeated", 0)) * total, 5):
            # The load is at fault, and none of its rows.
            failing = (replace(each.finding, weight=_LOAD_WEIGHT, fails=True) for each in found)
            return Conclusion(scores, [*failing])
        for each in found:  # a repeat that is odd in other ways too stays ahead
            scores[each.repeats.rows] = np.maximum(scores[each.repeats.rows], _SCORE)
        findings = [each.finding for each in found]
        return Conclusion(scores, findings, lambda row: [r for f in found for r in f.reasons(row)])

    def _find(self, digests: np.ndarray) -> Iterator[_Found]:
        """A row is in only the first finding that fits it."""
        total = digests.shape[1]
        exact = _Repeats.among(digests[0], told := np.zeros(total, bool))
        told[exact.rows] = True
        if load := self._repeated_load(exact, total):
            yield load
            return
        if exact.are_few_or_alike(_MOST_EXACT * total):
            yield from self._entered_twice(exact, None)
        for name, digest in zip(self._identifiers, digests[1::2], strict=True):
            if (repeats := _Repeats.among(digest, told)).are_few_or_alike(_MOST_RENUMBERED * total):
                for each in self._entered_twice(repeats, name):
                    told[each.repeats.rows] = True
                    yield each
        for name, digest in zip(self._identifiers, digests[2::2], strict=True):
            if 0 < len((repeats := _Repeats.among(digest, told)).later) <= _MOST_REUSED * total:
                yield from self._reused(repeats, name)

    def _repeated_load(self, exact: _Repeats, total: int) -> _Found | None:
        """Even where rows repeat by chance, chance does not make every count a multiple of one."""
        times = int(np.gcd.reduce(exact.copies)) if len(exact.rows) == total else 1
        if times < 2 or len(np.unique(exact.firsts)) < _LEAST_RELOADED or self._setting.is_training:
            return None
        often = "twice" if times == 2 else f"{times} times"
        text = f"every row is there {often}, as if the load was repeated"
        finding = Finding(f"{DUPLICATE}:load", DUPLICATE, (), exact.rows, text, _SCORE)
        return _Found(finding, exact, "it is the same as")

    def _entered_twice(self, repeats: _Repeats, differing: str | None) -> Iterator[_Found]:
        names = [name for name in self._names if name != differing]
        if not (len(repeats.rows) and len((repeats := self._beyond_chance(repeats, names)).later)):
            return
        count = len(repeats.later)
        text = f"{counted(count, 'row')} repeat{'s' * (count == 1)} an earlier one"
        text += f" under another {differing}" if differing else " exactly"
        if amounts := [each for each in self._setting.schema.numbers if each.is_amount]:
            values = self._setting.fetch(repeats.later).values(amount := amounts[-1])
            if whole := values[np.isfinite(values)].sum():
                text += f"; {amount.column} is {amount.spell(whole, exact=True)} in all"
        own = ":".join(filter(None, [DUPLICATE, differing]))
        finding = Finding(own, DUPLICATE, (differing or names[0],), repeats.rows, text, _SCORE)
        but = f"but for its {differing}, " if differing else ""
        yield _Found(finding, repeats, f"{but}it is the same as")

    def _beyond_chance(self, repeats: _Repeats, names: list[str]) -> _Repeats:
        """The least likely repeats, as far as chance would give only a small share of them."""
        total, sample = self._setting.total, self._setting.sample
        chance = Coincidence(self._parsed(sample, names), self._steps)
        if chance.measured * total**2 / 2 > _CHANCE_SHARE * len(np.unique(repeats.firsts)):
            return repeats.only(np.zeros(len(repeats.rows), bool))
        examined = repeats.only(np.arange(len(repeats.rows)) < max(_MOST_EXAMINED, len(sample)))
        cells = self._parsed(self._setting.fetch(examined.rows), names)
        own = chance.of(cells, np.ceil(examined.copies * len(sample) / total))
        usual, ordered = np.sort(chance.usual), np.sort(own)
        as_unlikely = np.r_[0, usual.cumsum()][usual.searchsorted(ordered, "right")] / len(usual)
        expected = total * np.maximum(total * as_unlikely, 2 * ordered)  # at least the pair's own
        passing = ordered[expected <= FALSE_SHARE * np.arange(1, len(own) + 1)]
        beyond = own <= passing.max(initial=-1)
        unexamined = np.full(len(repeats.rows) - len(own), beyond.mean() > 0.5)
        return repeats.only(np.r_[beyond, unexamined])

    def _parsed(self, rows: Table, names: list[str]) -> pl.DataFrame:
        numbers = (pl.Series(own.column, rows.values(own)) for own in self._numbers)
        return _comparable(rows).with_columns(numbers).select(names)

    def _reused(self, repeats: _Repeats, name: str) -> Iterator[_Found]:
        """Far more repeats than chance gives are errors. So are far fewer: a rule forbids them."""
        sample, count = as_text(self._setting.sample.frame()[name]), len(repeats.later)
        if 2 * sample.str.contains(r"[\d@]").sum() < len(sample):
            return  # names repeat as no count of near misses can tell
        expected = repeats_by_chance(sample) * (self._setting.total / len(sample)) ** 2
        if expected < 2 * FALSE_SHARE * count or count < FALSE_SHARE * expected:
            example = quoted(as_text(self._setting.fetch(repeats.later[:1]).frame()[name])[0])
            text = f"{name} is otherwise unique, but repeats in {counted(count, 'row')}"
            fields = f"{DUPLICATE}:{name}:value", DUPLICATE, (name,), repeats.rows
            finding = Finding(*fields, f"{text}, such as {example}", _SCORE)
            yield _Found(finding, repeats, f"it shares its {name} with")


def _comparable(table: Table) -> pl.DataFrame:
    """Letter case and surrounding spaces make no difference."""
    text = pl.col(pl.String, pl.Categorical, pl.Enum).cast(pl.String).str.strip_chars()
    return table.frame().with_columns(text.str.to_lowercase())
