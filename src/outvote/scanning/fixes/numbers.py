"""Numbers that a power of ten, a sign, a formula or a run puts right. None is ever estimated."""

from collections.abc import Iterator
from decimal import Decimal
from functools import cached_property
from itertools import permutations

import numpy as np
import polars as pl

from outvote.checks.columns.check import MEMORY
from outvote.checks.columns.finders import sums
from outvote.checks.columns.invariants import SUM
from outvote.checks.columns.parsed import Parsed
from outvote.scanning.fixes.notation import Notation
from outvote.scanning.fixes.reference import Reference, Repair
from outvote.stats.fillers import are_fillers
from outvote.table.kinds.number import Number, count_decimals
from outvote.table.numbers import parse_numbers
from outvote.table.spelling import Spelling

Prediction = tuple[np.ndarray, tuple[str, ...]]  # for each row, and the columns that it rests on

_FACTORS = np.array([-1, 1e-3, 1e-2, 0.1, 10, 100, 1e3, 1e6])  # by which a number may be off
_DECADES = 3  # over which a number that is wrong in any other way may fall
_LEAST_KNOWN, _ROUNDS = 20, 10
_EXACT = 0.995  # of the right rows keep a formula that is exact
_MOST_TERMS = 4  # columns among which a product or a ratio is looked for


class Numbers:
    def __init__(self, reference: Reference) -> None:
        self._reference, self._table = reference, reference.table

    def repairs(self, name: str) -> Iterator[Repair]:
        table, spelling = self._table, self._table.table.spelling or Spelling()
        mark = spelling.decimal if spelling.decimal and table.is_text(name) else "."
        if type(number := table.quantities.get(name)) is Number:
            values = parse_numbers(table.frame[name], mark, number.unit)
        elif table.roles[name] == "key":  # a running number
            values = table.text(name).cast(pl.Int32, strict=False).cast(pl.Float64).to_numpy()
        else:
            return
        is_known = self._reference.is_right(name) & np.isfinite(values)
        notation = Notation(table.text(name).filter(is_known), values[is_known], mark)
        with np.errstate(all="ignore"):
            found = [*self._by_factor(name, values, is_known), *self._by_formula(name, values)]
            found += self._by_run(name, values, is_known)
        for place, value, *account in found:
            if new := notation.write(value, table.text(name)[place]):
                yield Repair(place, new, *account)

    def _by_factor(self, name: str, values: np.ndarray, is_known: np.ndarray) -> Iterator[tuple]:
        """A factor is as likely as right cells are dense where it leads, times its share of the
        column's wrong cells, which EM finds. It competes with being wrong in any other way.
        """
        wrong, is_known = self._reference.wrong(name), is_known & (values != 0)
        wrong = wrong[(np.isfinite(values) & (values != 0) & ~are_fillers(values))[wrong]]
        if is_known.sum() < _LEAST_KNOWN or not len(wrong):
            return
        decimals, mended = count_decimals(values[is_known]), values[wrong, None] / _FACTORS
        expected, given = self._best_prediction(name, values, is_known)
        steps = 10.0**-decimals * (decimals >= 0) / np.abs(mended)
        densities = _densities((values / expected)[is_known], mended / expected[wrong, None], steps)
        densities *= _keeps_digits(values[wrong], decimals)
        densities *= self._reference.is_right(*given)[wrong, None]
        if self._table.roles[name] == "key":
            densities *= ~np.isin(mended, values[is_known])
        if decimals >= 0:  # another number would have those zeros or further decimals by chance
            densities *= np.where(np.abs(_FACTORS) < 1, 10, np.abs(_FACTORS))
        likelihoods = np.c_[densities, np.full(len(wrong), 1 / _DECADES)]
        shares = prior = np.r_[np.full(len(_FACTORS), 1 / len(_FACTORS)), 1.0]
        for _ in range(_ROUNDS):
            chances = likelihoods * shares / (likelihoods @ shares)[:, None]
            shares = chances.sum(axis=0) + 2 * prior
        for index, best in zip(*np.nonzero(chances[:, :-1] > 0.5), strict=True):
            kind = "sign" if _FACTORS[best] < 0 else "scale"
            yield int(wrong[index]), mended[index, best], chances[index, best], kind, given

    def _best_prediction(self, name: str, values: np.ndarray, is_known: np.ndarray) -> Prediction:
        """The median, the neighbouring rows' or a check's: whichever is nearest for right cells."""
        known, places = np.flatnonzero(is_known), np.arange(len(values))
        before, after = known.searchsorted(places) - 1, known.searchsorted(places, "right")
        before = known[np.where(before < 0, after, before)]
        after = np.where(after < len(known), known.take(after, mode="clip"), before)
        between = (places - before) / np.maximum(after - before, 1)
        found: list[Prediction] = [
            (np.full(len(values), np.quantile(values[known], 0.5, method="lower")), ()),
            (values[before] + between * (values[after] - values[before]), ()),
        ]
        for check, feature, given in self._reference.predictions(name):
            if type(feature) is Number:
                found.append((self._reference.evaluate(check.expected), given))
        errors = [np.fmin(np.abs(np.log(values / each)[known]), 2).mean() for each, _ in found]
        return found[int(np.argmin(errors))]

    def _by_formula(self, name: str, values: np.ndarray) -> Iterator[tuple]:
        """One that gives back nearly every right cell, to its last digit."""
        reference, wrong = self._reference, self._reference.wrong(name)
        if (
            name not in self._table.quantities
            or (decimals := self._table.number(name).decimals) < 0
        ):
            return
        for kind, given, decided in self._formulas(name, values):
            decided = decided.round(decimals)
            is_usable = reference.is_right(*given) & np.isfinite(decided)
            is_tested = is_usable & reference.is_right(name) & np.isfinite(values)
            errors = (values - decided)[is_tested].round(decimals + 1)
            if (errors == 0).sum() >= _EXACT * len(errors):
                distinct = len(np.unique(values[is_tested]))
                for place in wrong[is_usable[wrong]].tolist():
                    yield place, decided[place], (distinct + 1) / (distinct + 2), kind, given

    def _formulas(self, name: str, values: np.ndarray) -> Iterator[tuple[str, tuple, np.ndarray]]:
        """The sums that it is in, and products and ratios of the columns that predict it."""
        table = self._table
        for columns in (each for each in self._sums if name in each):
            given = tuple(each for each in columns if each != name)
            signs = np.array([1 if columns[0] in (name, each) else -1 for each in given])
            yield SUM, given, signs @ [*map(table.values, given)]
        named = (each for *_, given in self._reference.predictions(name) for each in given)
        others = [each for each in dict.fromkeys(named) if each in table.quantities][:_MOST_TERMS]
        terms: list[tuple] = [((each,), table.values(each)) for each in others]
        for one, other in permutations(others, 2):
            terms += [((one, other), table.values(one) * table.values(other))] * (one < other)
            terms += [((one, other), table.values(one) / table.values(other))]
        for given, term in terms:
            ratios = (values / term)[self._reference.is_right(name, *given) & (values != 0)]
            if len(ratios := ratios[np.isfinite(ratios)]) >= _LEAST_KNOWN:
                for digits in (3, 15):  # a round factor, or one between two units
                    yield "formula", given, term * float(f"{np.median(ratios):.{digits}g}")

    def _by_run(self, name: str, values: np.ndarray, is_known: np.ndarray) -> Iterator[tuple]:
        """A number that counts the rows, where the right ones on both sides leave it no choice."""
        known, wrong = np.flatnonzero(is_known), self._reference.wrong(name)
        offsets = values[known] - self._reference.held.positions[known]
        if len(known) < _LEAST_KNOWN or np.mean(np.diff(offsets) == 0) < 0.5:
            return
        wrong = wrong[(known[0] < wrong) & (wrong < known[-1])]
        after = known.searchsorted(wrong)
        decided = offsets[after] + self._reference.held.positions[wrong]
        is_flanked = offsets[:-2] == offsets[2:]
        chance = ((offsets[1:-1] == offsets[2:])[is_flanked].sum() + 1) / (is_flanked.sum() + 2)
        is_sure = (offsets[after] == offsets[after - 1]) & ~np.isin(decided, values)
        # A choice of this fix must reach no other row, so it rests on cells that tell rows apart.
        others = (
            each for each, role in self._table.roles.items() if each != name and role != "prose"
        )
        given = sorted(others, key=lambda each: -self._reference.codes(each).max())[:2]
        for place, value in zip(wrong[is_sure].tolist(), decided[is_sure], strict=True):
            yield place, value, chance, "run", (*given,)

    @cached_property
    def _sums(self) -> list[tuple[str, ...]]:
        """Each as its total and then its terms: the model's, and those of the right rows."""
        kept = self._reference.model.memory_.get(MEMORY, [])
        found = [(each[1], *each[2]) for each in kept if each[0] == SUM]
        if len(right := np.flatnonzero(self._reference.is_right(*self._table.quantities))):
            rows = Parsed(self._table.table[right], self._table.schema)
            found += [each.columns for each in sums.find(rows)]
        return [*dict.fromkeys(found)]


def _densities(known: np.ndarray, ratios: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """Of the `known` ratios at others, for each decade, by the nearest few of the same sign.

    `steps` say how finely each of those is written, as a share of itself.
    """
    found, count = np.zeros(ratios.shape), int(len(known) ** 0.5 / 2)
    for sign in (1, -1):
        logs = np.sort(np.log10(sign * known[(sign * known > 0) & np.isfinite(known)]))
        if len(logs) < count:
            continue
        is_own = (sign * ratios > 0) & np.isfinite(ratios)
        at, step = np.log10(sign * ratios[is_own]), steps[is_own]
        padded = np.r_[np.full(count, -np.inf), logs, np.full(count, np.inf)]
        around = padded[logs.searchsorted(at)[:, None] + np.arange(2 * count)]
        reach = np.maximum(np.sort(np.abs(around - at[:, None]))[:, count - 1], step / 5 + 1e-6)
        # Beyond the last of them, the density falls far faster than the reach grows.
        low, high = 2 * logs[0] - logs[count - 1], 2 * logs[-1] - logs[-count]
        is_inside = (low - step <= at) & (at <= high + step)
        found[is_own] = is_inside * count / len(known) / (2 * reach)
    return found


def _keeps_digits(values: np.ndarray, decimals: int) -> np.ndarray:
    """Laid out (value, factor): whether the result has just the decimals that its column has.

    A number that was made smaller and then rounded has lost its last digits for good.
    """
    shifts = np.log10(np.abs(_FACTORS)).round()
    if decimals < 0:
        return np.broadcast_to(shifts >= 0, (len(values), len(shifts)))
    exponents = [Decimal(f"{each:.15g}").normalize().as_tuple().exponent for each in values]
    own = -np.array(exponents)[:, None]
    return (own + shifts <= decimals) & ((shifts >= 0) | (own > decimals))
