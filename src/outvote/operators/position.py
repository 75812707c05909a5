"""Where a number lies among a column's training values."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from outvote.core.validation import check_array
from outvote.kernels.jit import helper, kernel, read_only
from outvote.operators.graph import Operator

POSITION = (
    "side",  # -1 below the median, and 1 above it
    "deviations",  # from the median, in median absolute deviations
    "past_decile",  # the same distance, over that of the outer tenth on its side
    "past_tail",  # over that of the outer fortieth on its side
    "past_other_tail",  # and on the other side, which errors on this side leave alone
    "rows_beyond",  # that lie at least as far out on its side
    "share_beyond",
    "gap",  # the widest on the way from the median, over the distance at which it begins
    "gap_deviations",
    "rows_past_gap",
    "share_past_gap",
    "spread_past_gap",  # of those rows, in deviations
    "gap_inside",  # the widest before that one, which shows how usual gaps are
    "to_nearest",  # other value, in deviations
    "isolation",  # how many rows an even spread would put nearer than that one
    "spacing",  # the highest ratio of a gap on that way to what an exponential tail would leave
    "heavy_spacing",  # the same, for a Pareto tail
)
DIGITS = (
    "count",  # of the rows with this very value
    "share",
    "over_neighbours",  # that count, over the higher of the next values' on either side
    "magnitude",  # the logarithm of its size; lowest for zero
    "is_negative",
    "nines",  # how many digits it has, if all are nines
    "last_digit",  # the power of ten of its last digit that is not zero
    "as_round",  # the share of the rows whose last digit is at least as high
    "as_fine",  # and at least as low
    "density",  # the share of the rows within a tenth of it
    "density_if_smaller",  # the highest at a tenth, a hundredth or a thousandth of it
    "density_if_larger",
    "density_if_negated",
    "depth_if_smaller",  # at best, the share of the rows that would then lie beyond it
    "depth_if_larger",
    "depth_if_negated",
    "times_median",  # as a power of ten
)
COMPANY = (
    "beyond_first",  # the share of the rows beyond it in the first companion, on the cell's side
    "beyond_least",  # the least of those shares
    "beyond_mean",  # their mean, weighed by the correlations
    "outermost",  # the least share on either side
)
_PLACES = 10  # a last digit counts from so many places after the point to as many before it


@dataclass(frozen=True, eq=False)
class Distribution(Operator):
    """Some of a sample's distinct values, with their ranks. It gives `POSITION` for each row.

    A value that is not finite gets NaN.
    """

    knots: np.ndarray  # (value, rows below it or rows up to it; knot)
    step: float  # the least deviation that means anything

    def __post_init__(self) -> None:
        check_array("knots", self.knots, np.float64, 3, None)

    @classmethod
    def fit(cls, ascending: np.ndarray, step: float) -> Self:
        """Keeps the outermost values, evenly spaced ones, frequent ones, and both ends of gaps."""
        knots = np.empty((3, len(ascending)))
        return cls(knots[:, : _choose_knots(read_only(ascending), knots)].copy(), float(step))

    def apply(self, values: np.ndarray) -> np.ndarray:
        found = np.full((len(values), len(POSITION)), np.nan)
        _positions(read_only(values), self.knots, float(self.step), found)
        return found

    def quantile(self, share: float) -> float:
        return float(_quantile_of(self.knots, share))

    def bulk(self, deviations: float, gap: float) -> tuple[float, float]:
        """The range within so many `deviations` of the median, and short of any such `gap`."""
        return _bulk(self.knots, float(self.step), float(deviations), float(gap))


@dataclass(frozen=True, eq=False)
class Digits(Operator):
    """It gives `DIGITS` for each row: how the value is written, and what a slip would mend."""

    sample: Distribution
    last_digits: np.ndarray  # the share of the rows whose last digit is at most at each place

    def __post_init__(self) -> None:
        check_array("last_digits", self.last_digits, np.float64, 2 * _PLACES + 1)
        check_array("knots", self.sample.knots, np.float64, 3, None)

    @classmethod
    def fit(cls, sample: Distribution, values: np.ndarray) -> Self:
        counts = np.zeros(2 * _PLACES + 1)
        _count_last_digits(read_only(values), counts)
        return cls(sample, counts.cumsum() / counts.sum())

    def apply(self, values: np.ndarray) -> np.ndarray:
        found = np.full((len(values), len(DIGITS)), np.nan)
        _digits(read_only(values), self.sample.knots, self.last_digits, found)
        return found


@dataclass(frozen=True, eq=False)
class Company(Operator):
    """It gives `COMPANY`, from the ranks of a cell and then of its companions, between 0 and 1."""

    correlations: np.ndarray

    def apply(self, ranks: np.ndarray) -> np.ndarray:
        others, weights = np.nan_to_num(ranks[:, 1:] - 0.5), self.correlations**2
        beyond = 0.5 - others * np.sign(self.correlations * (ranks[:, :1] - 0.5))
        mean, outermost = beyond @ weights / weights.sum(), 0.5 - np.abs(others).max(axis=1)
        return np.column_stack([beyond[:, 0], beyond.min(axis=1), mean.round(6), outermost])


@kernel
def _choose_knots(values: np.ndarray, knots: np.ndarray) -> int:
    total, count, start, last = len(values), 0, 0, 0
    for stop in range(1, total + 1):
        if stop < total and values[stop] == values[start]:
            continue
        # Knots lie a tenth of the way to the nearer end apart, and at most a fiftieth of the rows.
        is_kept = count == 0 or stop - last > min(min(start, total - stop) / 10, total / 50)
        if not is_kept:  # but beside a gap wider than the next hundredth of the rows, or the last
            ahead = values[min(stop + total // 100 + 1, total - 1)]
            is_kept = (
                values[stop] - values[start]
                > values[start] - values[max(start - total // 100 - 1, 0)]
            )
            is_kept |= values[start] - values[start - 1] > ahead - values[start]
        if is_kept:
            knots[0, count], knots[1, count], knots[2, count] = values[start], start, stop
            count, last = count + 1, stop
        start = stop
    return count


@helper
def _ranks(knots: np.ndarray, value: float) -> tuple[float, float]:
    """The rows below the value, and up to it."""
    place = np.searchsorted(knots[0], value)
    if place == knots.shape[1]:
        return knots[2, -1], knots[2, -1]
    if knots[0, place] == value:
        return knots[1, place], knots[2, place]
    if place == 0:
        return 0.0, 0.0
    part = (value - knots[0, place - 1]) / (knots[0, place] - knots[0, place - 1])
    rank = knots[2, place - 1] + part * (knots[1, place] - knots[2, place - 1])
    return rank, rank


@helper
def _quantile(knots: np.ndarray, share: float) -> float:
    rank = share * knots[2, -1]
    place = min(np.searchsorted(knots[2], rank), knots.shape[1] - 1)
    if place == 0 or knots[1, place] <= rank:
        return knots[0, place]
    part = (rank - knots[2, place - 1]) / (knots[1, place] - knots[2, place - 1])
    return knots[0, place - 1] * (1 - part) + knots[0, place] * part


@kernel
def _quantile_of(knots: np.ndarray, share: float) -> float:
    return _quantile(knots, share)


@helper
def _deviation(knots: np.ndarray, step: float) -> float:
    """Half the shortest range that holds the median and half of the rows, as the MAD nearly is."""
    shortest = np.inf
    for low in (0.02, 0.125, 0.25, 0.375, 0.48):
        shortest = min(shortest, _quantile(knots, low + 0.5) / 2 - _quantile(knots, low) / 2)
    return max(shortest, step)


@helper
def _gap(knots: np.ndarray, inner: int, outer: int) -> float:
    """Between two neighbouring knots, less as far as rows lie between them."""
    between = knots[1, max(inner, outer)] - knots[2, min(inner, outer)]
    return abs(knots[0, outer] - knots[0, inner]) / (1 + between)


@kernel
def _bulk(knots: np.ndarray, step: float, deviations: float, gap: float) -> tuple[float, float]:
    middle, unit = _quantile(knots, 0.5), _deviation(knots, step)
    ends, last = np.empty(2), knots.shape[1] - 1
    for index, side in enumerate((-1, 1)):
        place = min(np.searchsorted(knots[0], middle), last)
        while (
            0 <= place + side <= last and abs(knots[0, place + side] - middle) <= deviations * unit
        ):
            if _gap(knots, place, place + side) > step + gap * (
                abs(knots[0, place] - middle) + unit
            ):
                break
            place += side
        ends[index] = knots[0, place]
    return ends[0], ends[1]


@helper
def _spacings(
    knots: np.ndarray, inner: int, outer: float, past: float, scale: tuple[float, float, float]
) -> tuple[float, float]:
    """The gap from a knot to the `outer` value that so many rows are at or `past`.

    By Renyi's theorem, the gaps in an exponential tail are alike once each is multiplied by the
    rows past it. So it is compared with those just inside it. A Pareto tail is that in logarithms.
    """
    (middle, unit, step), total = scale, knots[2, -1]
    side, inside = 1 if outer > middle else -1, max(min(20 + past / 4, (total - past) / 2), 1)
    share = min((past + inside) / total, 1)
    start = _quantile(knots, 1 - share if side > 0 else share)
    first, edge = side * (start - middle) / unit, side * (knots[0, inner] - middle) / unit
    if first >= edge and past > 20:  # equal values show no scale, but the many past them do
        further = _quantile(knots, 1 - 0.8 * past / total if side > 0 else 0.8 * past / total)
        first = edge - abs(further - outer) / unit * inside / (0.2 * past)
    first, slack = min(first, edge) - step / unit, step / unit
    last = max(side * (outer - middle) / unit - slack, edge)
    weight = past * np.log1p(inside / past)
    heavy = (np.arcsinh(last) - np.arcsinh(edge)) / max(np.arcsinh(edge) - np.arcsinh(first), 1e-9)
    return weight * (last - edge) / max(edge - first, 1e-9), weight * heavy


@helper
def _snapped(knots: np.ndarray, value: float) -> float:
    """The knot that differs from the value only by rounding, if there is one."""
    place = int(np.searchsorted(knots[0], value))
    below, above = knots[0, max(place - 1, 0)], knots[0, min(place, knots.shape[1] - 1)]
    nearest = below if abs(value - below) < abs(value - above) else above
    return nearest if abs(nearest - value) <= 1e-11 * abs(value) else value


@helper
def _repeats(values: np.ndarray, row: int, found: np.ndarray) -> bool:
    """Whether the row before had this value. If so, its result is copied."""
    if row and values[row - 1] == values[row]:
        found[row] = found[row - 1]
        return True
    return False


@kernel
def _positions(values: np.ndarray, knots: np.ndarray, step: float, found: np.ndarray) -> None:
    middle, unit, total = _quantile(knots, 0.5), _deviation(knots, step), knots[2, -1]
    size, centre = knots.shape[1], min(np.searchsorted(knots[0], middle), knots.shape[1] - 1)
    reaches = np.empty((2, 2))
    for index, share in enumerate((0.1, 0.025)):
        reaches[0, index] = max(middle - _quantile(knots, share), unit)
        reaches[1, index] = max(_quantile(knots, 1 - share) - middle, unit)
    # For each knot: the widest gap from the median up to it, its outer knot, and the one before.
    widest, edges, earlier = np.zeros(size), np.full(size, centre), np.zeros(size)
    spacings, scale = np.zeros((size, 2)), (middle, unit, step)
    for side in (-1, 1):
        for outer in range(centre + side, size if side > 0 else -1, side):
            inner = outer - side
            own = _gap(knots, inner, outer) / (abs(knots[0, inner] - middle) + unit)
            is_wider = own > widest[inner]
            widest[outer] = own if is_wider else widest[inner]
            edges[outer] = outer if is_wider else edges[inner]
            earlier[outer] = widest[inner] if is_wider else earlier[inner]
            past = total - knots[1, outer] if side > 0 else knots[2, outer]
            reached = knots[0, inner] + side * _gap(knots, inner, outer)
            light, heavy = _spacings(knots, inner, reached, past, scale)
            spacings[outer] = max(light, spacings[inner, 0]), max(heavy, spacings[inner, 1])
    for row in range(len(values)):
        if not np.isfinite(values[row]) or _repeats(values, row, found):
            continue
        value = _snapped(knots, values[row])
        high, distance = int(value > middle), abs(value - middle)
        side, place = 2 * high - 1, int(np.searchsorted(knots[0], value))
        below, upto = _ranks(knots, value)
        is_knot = place < size and knots[0, place] == value
        beyond = (total - below if high else upto) + (not is_knot)
        inner = place if is_knot else min(max(place - high, 0), size - 1)
        gap, inside, edge = widest[inner], earlier[inner], edges[inner]
        past = total - knots[1, edge] if high else knots[2, edge]
        width = _gap(knots, min(max(edge - side, 0), size - 1), edge)
        is_alone = not 0 < place < size or knots[1, place] == knots[2, place - 1]
        own = abs(value - knots[0, inner]) / (abs(knots[0, inner] - middle) + unit)
        if not is_knot and is_alone and own > gap:  # a new value opens a gap of its own
            gap, inside, past, width = own, gap, beyond, abs(value - knots[0, inner])
        light, heavy = spacings[inner]
        if not is_knot and is_alone:
            own_light, own_heavy = _spacings(knots, inner, value, beyond, scale)
            light, heavy = max(light, own_light), max(heavy, own_heavy)
        share = past / total
        first = 1 - share if high else 0.0
        spread = _quantile(knots, first + 0.8 * share) - _quantile(knots, first + 0.2 * share)
        nearest, after = np.inf, place + int(is_knot)
        if place:
            nearest = (value - knots[0, place - 1]) / (1 + below - knots[2, place - 1])
        if after < size:
            nearest = min(nearest, (knots[0, after] - value) / (1 + knots[1, after] - upto))
        own_row = found[row]
        own_row[0], own_row[1], own_row[2] = side, distance / unit, distance / reaches[high, 0]
        own_row[3], own_row[4] = distance / reaches[high, 1], distance / reaches[1 - high, 1]
        own_row[5], own_row[6], own_row[7], own_row[8] = beyond, beyond / total, gap, width / unit
        own_row[9], own_row[10], own_row[11] = past, past / total, spread / unit
        own_row[12], own_row[13] = inside, nearest / unit
        own_row[14] = (nearest - step) / unit * total / max(upto - below, 1)
        own_row[15], own_row[16] = light, heavy


@helper
def _last_digit(value: float) -> int:
    """As a power of ten, within the precision of a 32-bit float. Zero is as round as can be."""
    size = abs(value)
    if size == 0:
        return _PLACES
    place = min(max(int(np.floor(np.log10(size))), -_PLACES), _PLACES)
    while place > -_PLACES:
        scaled = size / 10.0**place
        if abs(scaled - np.rint(scaled)) <= min(1e-7 * scaled, 1e-3):
            break
        place -= 1
    return place


@kernel
def _count_last_digits(values: np.ndarray, counts: np.ndarray) -> None:
    for value in values:
        counts[_last_digit(value) + _PLACES] += 1


@helper
def _around(knots: np.ndarray, value: float) -> tuple[float, float]:
    """The share of the rows within a tenth of the value, and the lesser share on either side."""
    total, reach = knots[2, -1], abs(value) * 0.1000001  # so that rounding decides no tie
    below, upto = _ranks(knots, _snapped(knots, value))
    near = _ranks(knots, value + reach)[1] - _ranks(knots, value - reach)[0]
    return near / total, min(upto, total - below) / total


@kernel
def _digits(values: np.ndarray, knots: np.ndarray, shares: np.ndarray, found: np.ndarray) -> None:
    total, size, middle = knots[2, -1], knots.shape[1], abs(_quantile(knots, 0.5))
    for row in range(len(values)):
        if not np.isfinite(values[row]) or _repeats(values, row, found):
            continue
        value = _snapped(knots, values[row])
        own, (below, upto) = found[row], _ranks(knots, value)
        place, count, beside = np.searchsorted(knots[0], value), max(upto - below, 1), 1.0
        for other in (place - 1, place + (upto > below)):
            if 0 <= other < size:
                beside = max(beside, knots[2, other] - knots[1, other])
        own[0], own[1], own[2] = count, count / total, count / beside
        own[3], own[4] = np.log10(max(abs(value), 1e-30)), value < 0
        last = _last_digit(value)
        nines = np.log10(abs(value) / 10.0**last + 1)
        own[5], own[6] = nines if abs(nines - np.rint(nines)) < 1e-9 else 0.0, last
        own[7] = 1 - (shares[last + _PLACES - 1] if last > -_PLACES else 0.0)
        own[8] = shares[last + _PLACES]
        own[9] = max(_around(knots, value)[0], 1 / total)
        own[10:16] = 0
        for factor in (10.0, 100.0, 1000.0):
            for index, mended in enumerate((value / factor, value * factor, -value)):
                density, depth = _around(knots, mended)
                own[10 + index] = max(own[10 + index], density / own[9])
                own[13 + index] = max(own[13 + index], depth)
        own[16] = own[3] - np.log10(max(middle, 1e-30))
