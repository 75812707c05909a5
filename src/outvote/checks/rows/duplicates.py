"""Rows that were entered twice, and repeats in a column whose values are otherwise unique."""

from collections.abc import Iterator
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl

from outvote.checks.across import Setting, TableCheck
from outvote.checks.evidence import DUPLICATE, Evidence, Scope
from outvote.checks.rows.coincidence import Coincidence, repeats_by_chance
from outvote.stats.testing import FALSE_SHARE, benjamini_hochberg
from outvote.table.kinds.number import Duration, Number
from outvote.table.kinds.unscored import Unscored
from outvote.table.table import Table
from outvote.table.text import as_text

_MOST_IDENTIFIERS = 4
# Past these shares of the rows, repeating is just how the table works.
_MOST_EXACT, _MOST_RENUMBERED, _MOST_REUSED = 0.2, 0.05, 0.02
_CHANCE_SHARE = 0.25  # if chance gives this much of what repeats, it may as well give all
_LEAST_RELOADED = 12  # distinct rows, whose counts chance makes all even once in 4,000 times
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

    def as_evidence(self, how: str, column: str | None, variant: str, **facts: Any) -> Evidence:
        facts |= {"how": how, "later": len(self.later), "subject": ""}
        columns, per_row = (column,) if column else (), {"copies": self.copies}
        return Evidence(
            Scope.DUPLICATE, DUPLICATE, columns, self.rows, 1, variant, (), facts, per_row
        )


class Duplicates(TableCheck):
    """It keeps a digest of each row, and of each row without each of its identifiers."""

    name = "duplicates"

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

    def measure(self) -> list[Evidence]:
        found, setting = [*self._find(np.hstack(self._digests))], self._setting
        if setting.is_training:
            setting.memory["repeated"] = (
                sum(each.measurements["later"] for each in found) / setting.total
            )
        return found

    def _find(self, digests: np.ndarray) -> Iterator[Evidence]:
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
                    told[each.rows] = True
                    yield each
        for name, digest in zip(self._identifiers, digests[2::2], strict=True):
            if 0 < len((repeats := _Repeats.among(digest, told)).later) <= _MOST_REUSED * total:
                yield from self._reused(repeats, name)

    def _repeated_load(self, exact: _Repeats, total: int) -> Evidence | None:
        """Even where rows repeat by chance, chance does not make every count a multiple of one."""
        times = int(np.gcd.reduce(exact.copies)) if len(exact.rows) == total else 1
        if times < 2 or len(np.unique(exact.firsts)) < _LEAST_RELOADED or self._setting.is_training:
            return None
        return exact.as_evidence("load", None, "load", times=times)

    def _entered_twice(self, repeats: _Repeats, differing: str | None) -> Iterator[Evidence]:
        names = [name for name in self._names if name != differing]
        if not (len(repeats.rows) and len((repeats := self._beyond_chance(repeats, names)).later)):
            return
        facts: dict[str, Any] = {}
        if amounts := [each for each in self._setting.schema.numbers if each.is_amount]:
            values = self._setting.fetch(repeats.later).values(amounts[-1])
            facts = {"amount": amounts[-1], "sum": values[np.isfinite(values)].sum()}
        how = "renumbered" if differing else "exact"
        yield repeats.as_evidence(how, differing or names[0], differing or "", **facts)

    def _beyond_chance(self, repeats: _Repeats, names: list[str]) -> _Repeats:
        """The least likely repeats, as far as chance would give only a small share of them."""
        total, sample = self._setting.total, self._setting.sample
        chance = Coincidence(self._parsed(sample, names), self._steps)
        if chance.measured * total**2 / 2 > _CHANCE_SHARE * len(np.unique(repeats.firsts)):
            return repeats.only(np.zeros(len(repeats.rows), bool))
        examined = repeats.only(np.arange(len(repeats.rows)) < max(_MOST_EXAMINED, len(sample)))
        cells = self._parsed(self._setting.fetch(examined.rows), names)
        own = chance.of(cells, np.ceil(examined.copies * len(sample) / total))
        usual = np.sort(chance.usual)
        as_unlikely = np.r_[0, usual.cumsum()][usual.searchsorted(own, "right")] / len(usual)
        beyond = benjamini_hochberg(
            total * np.maximum(total * as_unlikely, 2 * own)
        )  # at least the pair's
        unexamined = np.full(len(repeats.rows) - len(own), beyond.mean() > 0.5)
        return repeats.only(np.r_[beyond, unexamined])

    def _parsed(self, rows: Table, names: list[str]) -> pl.DataFrame:
        numbers = (pl.Series(own.column, rows.values(own)) for own in self._numbers)
        return _comparable(rows).with_columns(numbers).select(names)

    def _reused(self, repeats: _Repeats, name: str) -> Iterator[Evidence]:
        """Far more repeats than chance gives are errors. So are far fewer: a rule forbids them."""
        sample, count = as_text(self._setting.sample.frame()[name]), len(repeats.later)
        if 2 * sample.str.contains(r"[\d@]").sum() < len(sample):
            return  # names repeat as no count of near misses can tell
        expected = repeats_by_chance(sample) * (self._setting.total / len(sample)) ** 2
        if expected < 2 * FALSE_SHARE * count or count < FALSE_SHARE * expected:
            example = as_text(self._setting.fetch(repeats.later[:1]).frame()[name])[0]
            yield repeats.as_evidence("reused", name, f"{name}:value", example=example)


def _comparable(table: Table) -> pl.DataFrame:
    """Letter case and surrounding spaces make no difference."""
    text = pl.col(pl.String, pl.Categorical, pl.Enum).cast(pl.String).str.strip_chars()
    return table.frame().with_columns(text.str.to_lowercase())
