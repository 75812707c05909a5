"""How a total may follow from its lines, and the search for the formula that most totals keep."""

from collections.abc import Iterator, Mapping
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from outvote.table.kinds.number import count_decimals

KEPT = 0.9  # of the totals agree with a formula that holds
_MOST_FACTORS, _MOST_OWN = 10, 6  # columns of the lines, and other columns of the total's row
_ADJUSTED = 8  # sums that follow a total most closely, and so are tried with its row's columns
_ROUNDINGS = 0, 0.5, 2  # in the total's last digit, for each line
_LEAST_TELLING = 10  # totals that agree, and are not the commonest value
Columns = Mapping[str, np.ndarray]


class Rate(NamedTuple):
    """A discount or a tax: the factor `1 + scale * column`."""

    column: str
    scale: float

    def __str__(self) -> str:
        share = self.column if abs(self.scale) == 1 else f"{self.column} / 100"
        return f"(1 {'+' if self.scale > 0 else '-'} {share})"


class Expression(NamedTuple):
    """A product of columns and rates, plus or minus other columns."""

    factors: tuple[str, ...] = ()
    rates: tuple[Rate, ...] = ()
    terms: tuple[tuple[int, str], ...] = ()

    def of(self, columns: Columns, start: np.ndarray) -> np.ndarray:
        """`start` is one more factor."""
        for name in self.factors:
            start = start * columns[name]
        for rate in self.rates:
            start = start * (1 + rate.scale * columns[rate.column])
        return sum((sign * columns[name] for sign, name in self.terms), start)

    @property
    def size(self) -> int:
        return sum(map(len, self))


class Formula(NamedTuple):
    """A total is `scale` times the sum of `line` over its lines, which is then `adjusted`."""

    line: Expression  # with no factors, the lines are counted
    adjusted: Expression = Expression()
    scale: float = 1.0
    step: float = 0.0  # the total's last digit
    rounding: float = 0.0  # so many steps may be lost in each line

    def expected(self, groups: "Groups") -> np.ndarray:
        return self.adjusted.of(groups.own, self.scale * groups.sums(self.line))

    def tolerance(self, totals: np.ndarray, counts: np.ndarray) -> np.ndarray:
        return self.step * (0.5001 + self.rounding * counts) + 2e-7 * np.abs(totals)


class Groups(NamedTuple):
    """Some rows of a parent table, with their lines."""

    own: Columns
    lines: Columns
    owners: np.ndarray  # for each line, its row's place
    counts: np.ndarray  # of each row's lines

    def sums(self, line: Expression) -> np.ndarray:
        values = line.of(self.lines, np.ones(len(self.owners)))
        return np.bincount(self.owners, values, len(self.counts))


def find_formulas(groups: Groups) -> dict[str, Formula]:
    """For each of the rows' columns that is a total of their lines, the simplest formula."""
    lines = sorted(_line_expressions(groups.lines), key=lambda each: each.size)
    sums = np.array([groups.sums(each) for each in lines])
    found: dict[str, Formula] = {}
    for name, totals in groups.own.items():
        if np.isfinite(totals).sum() < _LEAST_TELLING:
            continue
        decimals = count_decimals(totals)
        step = 10.0**-decimals if decimals >= 0 else 0.0
        others = {other: each for other, each in groups.own.items() if other != name}
        best, most = None, 0.0
        for formula, expected in _guesses(totals, lines, sums, others):
            for rounding in _ROUNDINGS if formula.line.size > 1 or decimals > 0 else (0,):
                tried = formula._replace(step=step, rounding=rounding)
                # A longer or looser formula must do better than by absorbing a few errors.
                if (share := _agreement(tried, totals, expected, groups.counts)) > most:
                    best, most = tried, share + (1 - KEPT) / 4
        found |= {name: best} if best else {}
    return found


def _line_expressions(lines: Columns) -> Iterator[Expression]:
    """A count, a sum, or a sum of products: as they are, or with a discount and a tax."""
    yield Expression()
    names = [*lines][:_MOST_FACTORS]
    rates = [*_rates({name: lines[name] for name in names})]
    for factors in [*combinations(names, 1), *combinations(names, 2)]:
        rest = [name for name in names if name not in factors]
        yield from (Expression(factors, own) for own in rates if all(r.column in rest for r in own))
        yield from (Expression(factors, (), (each,)) for each in product((1, -1), rest))


def _rates(columns: Columns) -> Iterator[tuple[Rate, ...]]:
    """None, one, or a discount and a tax; each of a column that could be a share."""
    highest = {name: np.quantile(np.abs(np.nan_to_num(own)), 0.95) for name, own in columns.items()}
    scales = {name: 1 if top <= 1 else 0.01 for name, top in highest.items() if top <= 100}
    less, more = ([Rate(name, sign * each) for name, each in scales.items()] for sign in (-1, 1))
    yield ()
    yield from ((each,) for each in [*less, *more])
    yield from (pair for pair in product(less, more) if pair[0].column != pair[1].column)


def _guesses(
    totals: np.ndarray, lines: list[Expression], sums: np.ndarray, others: Columns
) -> Iterator[tuple[Formula, np.ndarray]]:
    """Formulas that come close in most rows, each with what it expects; the simplest first."""
    known = np.isfinite(totals) & (totals != 0)
    if not known.any():
        return
    ratios = np.nan_to_num(sums[:, known] / totals[known], posinf=0, neginf=0)
    middle = np.median(ratios, axis=1)
    # How far each sum is from being a multiple of the total.
    misfit = np.quantile(np.abs(ratios / middle[:, None] - 1), 0.75, axis=1)
    for index in np.flatnonzero((np.abs(middle - 1) < 0.02) & (misfit < 0.02)):
        yield Formula(lines[index]), sums[index]
    plain = np.flatnonzero([not each.terms and each.size <= 2 for each in lines])
    closest = {*np.argsort(misfit)[:_ADJUSTED], *plain[np.argsort(misfit[plain])[:_ADJUSTED]]}
    near = dict(sorted(others.items(), key=lambda each: _is_whole(each[1]))[:_MOST_OWN])
    rates, terms = [*_rates(near)], [*_terms([*near])]
    adjustments = [Expression((), rate, term) for rate in rates for term in terms]
    for adjusted in sorted((e for e in adjustments if 0 < e.size <= 3), key=lambda e: e.size):
        chosen = sorted(closest)
        expected = adjusted.of(near, sums[chosen])
        is_close = np.abs(expected[:, known] / totals[known] - 1) < 0.02
        for place in np.flatnonzero(is_close.mean(axis=1) > 0.75):
            yield Formula(lines[chosen[place]], adjusted), expected[place]
    for index in sorted(each for each in closest if lines[each].factors and misfit[each] < 0.02):
        scale = float(f"{1 / middle[index]:.4g}")  # a fixed tax, or cents beside whole units
        yield Formula(lines[index], scale=scale), scale * sums[index]


def _terms(names: list[str]) -> Iterator[tuple[tuple[int, str], ...]]:
    for count in range(4):
        for chosen in combinations(names, count):
            for signs in product((1, -1), repeat=count):
                yield tuple(zip(signs, chosen, strict=True))


def _is_whole(values: np.ndarray) -> bool:
    return not (np.nan_to_num(values) % 1).any()


def _agreement(
    formula: Formula, totals: np.ndarray, expected: np.ndarray, counts: np.ndarray
) -> float:
    """The share of the totals that agree, or 0 if that is too few or could have another cause."""
    known = np.isfinite(totals) & np.isfinite(expected)
    totals, counts = totals[known], counts[known]
    tolerance = formula.tolerance(totals, counts)
    agrees = np.abs(totals - expected[known]) <= tolerance
    if agrees.sum() < max(KEPT * len(totals), _LEAST_TELLING):
        return 0.0
    # Where most totals are one value, or most rows have one line that copies theirs, any sum fits.
    values, repeats = np.unique(totals, return_counts=True)
    is_telling = totals != values[repeats.argmax()]
    for among in (is_telling, counts > 1):
        if agrees[among].sum() < (2 * KEPT - 1) * among.sum():
            return 0.0
    by_chance = np.abs(totals - np.roll(expected[known], len(totals) // 2)) <= tolerance
    is_shown = agrees[is_telling].sum() >= _LEAST_TELLING and by_chance[is_telling].mean() < 0.5
    return float(agrees.mean()) * bool(is_shown)
