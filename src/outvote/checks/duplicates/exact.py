"""Rows that were entered twice, and repeats in a column whose values are otherwise unique."""

from collections.abc import Iterator
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl

from outvote.checks.across import Setting
from outvote.checks.duplicates.coincidence import Coincidence, repeats_by_chance
from outvote.checks.evidence import DUPLICATE, Evidence, Scope
from outvote.stats.testing import FALSE_SHARE, benjamini_hochberg
from outvote.table.kinds.number import Duration, Number
from outvote.table.kinds.unscored import GivenId, Unscored
from outvote.table.table import Table
from outvote.table.text import as_text, filled_text

REUSED = "reused"  # in a model's memory: by identifier, the share of the rows that repeat one
_MOSTLY_REPEATED = 0.6  # a column that is given as `--id` then names a customer, and not a row
_MOST_IDENTIFIERS = 4
# Past these shares of the rows, repeating is just how the table works.
_MOST_EXACT, _MOST_RENUMBERED, _MOST_REUSED = 0.2, 0.05, 0.02
_CHANCE_SHARE = 0.25  # if chance gives this much of what repeats, it may as well give all
_LEAST_RELOADED = 12  # distinct rows, whose counts chance makes all even once in 4,000 times
_MOST_EXAMINED = 200_000  # repeated rows, of an input in parts


class Repeats(NamedTuple):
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
        if rows.max() > max(0.8 * len(self.rows), (_LEAST_RELOADED - 1) * rows.argmax()):
            return True
        # A load that was tried again repeats its rows a few times at most, or in their order.
        in_order = np.diff(self.firsts[self.rows != self.firsts]) == 1
        is_long = len(np.unique(self.firsts)) >= 4 * _LEAST_RELOADED
        return bool(is_long and (len(rows) <= 4 or in_order.mean() > 0.8))

    @property
    def later(self) -> np.ndarray:
        return self.rows[self.rows != self.firsts]

    def as_evidence(self, how: str, column: str | None, variant: str, **facts: Any) -> Evidence:
        facts |= {"how": how, "later": len(self.later), "subject": ""}
        order = np.argsort(self.firsts, kind="stable")
        seconds = self.rows[order][self.firsts[order].searchsorted(self.firsts) + 1]
        twins = np.where(self.rows == self.firsts, seconds, self.firsts)
        columns = (column,) if column else ()
        per_row = {"copies": self.copies, "twin": twins, "first": self.firsts}
        return Evidence(
            Scope.DUPLICATE, DUPLICATE, columns, self.rows, 1, variant, (), facts, per_row
        )


class ExactRepeats:
    """It keeps a digest of each row, and of each row without each of its identifiers."""

    def __init__(self, setting: Setting) -> None:
        self._setting, present = setting, _comparable(setting.sample[:1]).columns
        used = (each for each in setting.schema.columns if type(each) is not Unscored)
        self.columns = [each for each in used if each.name in present]
        self._names = [each.name for each in self.columns]
        identifiers = [each.name for each in self.columns if each.names_rows]
        self._identifiers = identifiers[:_MOST_IDENTIFIERS]
        self._numbers = [
            each for each in setting.schema.numbers if type(each) in (Number, Duration)
        ]
        self._steps = {
            each.column: 10.0**-each.decimals for each in self._numbers if each.decimals >= 0
        }
        self._digests: list[np.ndarray] = []

    def summarise(self, part: Table) -> np.ndarray:
        cells = _comparable(part).select(self._names)
        digests = [cells.hash_rows()]
        for name in self._identifiers:
            rest = cells.drop(name).hash_rows() if cells.width > 1 else digests[0]
            digests += [rest, cells[name].hash() * _is_filled(cells[name])]
        return np.array(digests)

    def add(self, digests: np.ndarray) -> None:
        self._digests.append(digests)

    def measure(self) -> tuple[list[Evidence], Repeats]:
        """The evidence, and all rows that have an exact copy, whether by chance or not."""
        digests, setting, self._digests = np.hstack(self._digests), self._setting, []
        exact = Repeats.among(digests[0], np.zeros(setting.total, bool))
        found = [*self._find(digests, exact)]
        if setting.is_training:
            later = sum(each.measurements["later"] for each in found)
            setting.memory["repeated"] = later / setting.total
        return found, exact

    def _find(self, digests: np.ndarray, exact: Repeats) -> Iterator[Evidence]:
        """A row is in only the first finding that fits it."""
        told = np.zeros(total := digests.shape[1], bool)
        told[exact.rows] = True
        if load := self._repeated_load(exact, total):
            yield load
            return
        if exact.are_few_or_alike(_MOST_EXACT * total):
            yield from self._entered_twice(exact, None)
        for name, digest in zip(self._identifiers, digests[1::2], strict=True):
            repeats, few = Repeats.among(digest, told), _MOST_RENUMBERED * total
            # Rows that share only a cell or two, as three to a day do, are a group and no record.
            if len(repeats.later) <= few or (
                len(self._names) > 3 and repeats.are_few_or_alike(few)
            ):
                for each in self._entered_twice(repeats, name):
                    told[each.rows] = True
                    yield each
        for name, digest in zip(self._identifiers, digests[2::2], strict=True):
            if len((repeats := Repeats.among(digest, told)).later):
                yield from self._reused(repeats, name)

    def _repeated_load(self, exact: Repeats, total: int) -> Evidence | None:
        """Even where rows repeat by chance, chance does not make every count a multiple of one."""
        times = int(np.gcd.reduce(exact.copies)) if len(exact.rows) == total else 1
        if times < 2 or len(np.unique(exact.firsts)) < _LEAST_RELOADED or self._setting.is_training:
            return None
        return exact.as_evidence("load", None, "load", times=times)

    def _entered_twice(self, repeats: Repeats, differing: str | None) -> Iterator[Evidence]:
        names = [name for name in self._names if name != differing]
        if not (len(repeats.rows) and len((repeats := self._beyond_chance(repeats, names)).later)):
            return
        facts: dict[str, Any] = {}
        if amounts := [each for each in self._setting.schema.numbers if each.is_amount]:
            values = self._setting.fetch(repeats.later).values(amounts[-1])
            facts = {"amount": amounts[-1], "sum": values[np.isfinite(values)].sum()}
        how = "renumbered" if differing else "exact"
        yield repeats.as_evidence(how, differing or names[0], differing or "", **facts)

    def _beyond_chance(self, repeats: Repeats, names: list[str]) -> Repeats:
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
        is_beyond = np.r_[beyond, unexamined]
        return repeats.only(is_beyond[repeats.rows.searchsorted(repeats.firsts)])

    def _parsed(self, rows: Table, names: list[str]) -> pl.DataFrame:
        numbers = (pl.Series(own.column, rows.values(own)) for own in self._numbers)
        return _comparable(rows).with_columns(numbers).select(names)

    def _reused(self, repeats: Repeats, name: str) -> Iterator[Evidence]:
        """Repeats are errors at any share in a column that training or the user holds unique.

        In any other, a few are, if far more than chance gives; or far fewer, as under a rule.
        """
        setting, count = self._setting, len(repeats.later)
        sample = as_text(setting.sample.frame()[name])
        if setting.is_training:
            setting.memory[REUSED] = setting.memory.get(REUSED, {}) | {name: count / setting.total}
        if not self._is_held_unique(name, count / setting.total):
            if count > _MOST_REUSED * setting.total or 2 * sample.str.contains(
                r"[\d@]"
            ).sum() < len(sample):
                return  # names repeat as no count of near misses can tell
            expected = repeats_by_chance(sample) * (setting.total / len(sample)) ** 2
            if 2 * FALSE_SHARE * count <= expected <= count / FALSE_SHARE:
                return
        example = as_text(setting.fetch(repeats.later[:1]).frame()[name])[0]
        yield repeats.as_evidence("reused", name, f"{name}:value", example=example)

    def _is_held_unique(self, name: str, share: float) -> bool:
        setting = self._setting
        if any(each.name == name and isinstance(each, GivenId) for each in self.columns):
            # Several that are given may name a row only together, as a shop and a day do.
            given = [each for each in self.columns if isinstance(each, GivenId)]
            return share < _MOSTLY_REPEATED and (len(given) == 1 or share <= _MOST_REUSED)
        before = setting.memory.get(REUSED, {}).get(name, 0)
        return not setting.is_training and share > max(_MOST_REUSED, 10 * before)


def _is_filled(cells: pl.Series) -> pl.Series:
    return (filled_text(cells) if cells.dtype == pl.String else cells).is_not_null()


def _comparable(table: Table) -> pl.DataFrame:
    """Letter case and surrounding spaces make no difference."""
    text = pl.col(pl.String, pl.Categorical, pl.Enum).cast(pl.String).str.strip_chars()
    return table.frame().with_columns(text.str.to_lowercase())
