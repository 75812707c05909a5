"""Format 1's tests of cells, as graphs that give the same deviations."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from outvote.checks.batches.profile import (
    Histogram,
    Profile,
    category_bins,
    is_profiled,
    number_edges,
)
from outvote.checks.cells.check import EVIDENT, MARGINAL, Check
from outvote.checks.cells.model import CellModel
from outvote.default.table_model import TableModel
from outvote.migrations.old import Old, as_log_odds, usual_quantiles
from outvote.operators.ensemble import RowVotes, detector_votes
from outvote.operators.graph import call, feature
from outvote.operators.matrices import Mapped
from outvote.table.kinds.category import Category
from outvote.table.kinds.time import Cycle, Date
from outvote.table.schema import Schema
from outvote.table.times import DAY
from outvote.transforms.shaping import LOG, ROOT, Shaping


class _Test(NamedTuple):
    kind: str
    features: tuple[int, ...]
    deviations: Any
    expected: Any = None
    facts: dict[str, Any] | None = None


def table_model(old: Old) -> TableModel:
    schema, is_default = old.built("schema"), old.class_name == "JuryAndCells"
    table = _Table(schema, old.cells)
    tests = [
        test for each in old.cells.tests for test in getattr(table, each.class_name.lower())(each)
    ]
    limit = old.cell_limit if is_default else 6.0
    ratios = [each.deviations / limit for each in tests]
    errors = {"blank": EVIDENT, "stray": EVIDENT, "extreme": MARGINAL / 2, "rare": MARGINAL / 2}
    checks = [
        Check(
            t.kind,
            t.features,
            ratio > 1,
            [],
            {},
            t.expected,
            errors.get(t.kind, 0) + 1 / ratio,
            t.facts or {},
        )
        for t, ratio in zip(tests, ratios, strict=True)
    ]
    extremes = old.cells.extremes
    usual = (
        {i: usual_quantiles(*each) for i, each in enumerate(extremes.usual.T)} if extremes else {}
    )
    cells, profile = (
        CellModel(checks, as_log_odds(schema, checks, ratios), usual, {}),
        _profile(schema, old.cells),
    )
    numbers, flags, judged = table.design(in_groups=is_default)
    if not is_default:
        X = (
            Mapped(old.built("scaling"))(call("stack", *numbers, *flags))
            if old.scaling
            else call("stack", *numbers)
        )
        names, votes, score, _ = detector_votes(method := old.built("method"), X)
        return TableModel(
            schema, cells, profile, score, score, judged, names, votes, None, X, None, method
        )
    worst = call("greatest", *(each.deviations for each in tests))
    ensemble = RowVotes([], None, call("zeros", worst), table.extreme)
    row_score = ensemble.score
    if old.jury:
        ensemble = detector_votes(old.built("jury"), call("stack", *numbers, *flags))
        row_score = old.built("cutoff").apply(ensemble.score)
    past = np.maximum(ratio := worst / limit, 1)
    final = np.maximum(
        row_score, np.minimum(3 * ratio - 2, 1 + 0.6 * (1 - past**-2) + 0.05 * np.log(past))
    )
    return TableModel(
        schema,
        cells,
        profile,
        final,
        row_score,
        judged,
        ensemble.names,
        ensemble.votes,
        worst,
        ensemble.places,
        None,
    )


class _Table:
    """Each method that is named after one of the old classes gives its tests."""

    def __init__(self, schema: Schema, cells: Old) -> None:
        self._schema, self._cells, self._count = schema, cells, len(schema.numbers)
        self._groups = [*map(self._grouping, cells.groupings)]
        self._guesses: dict[int, list[Any]] = {}  # by number, from the tests so far
        self._levels: list[tuple[Old, int, Any, Any]] = []  # with the group's centre and spread
        if not (old := cells.extremes):
            return
        self.numbers = call("stack", *map(feature, range(self._count)))
        self.shaped = Mapped(old.built("shaping"))(self.numbers)
        earliest = np.where(old.is_date, old.usual[0] - 365 * DAY, np.inf)
        latest = np.where(old.is_date, old.usual[2] + 20 * 365 * DAY, -np.inf)
        is_judged = call("outside", self.numbers, earliest, latest) | ~old.is_date
        self.extreme = self._excused(
            _deviations(old.tails, self.shaped) * is_judged, cells.excuses, self._count
        )

    def extremes(self, old: Old) -> Iterator[_Test]:
        for index, middle in enumerate(old.usual[1].tolist()):
            yield _Test(
                "extreme",
                (index,),
                call("columns", self.extreme, index),
                call("zeros", feature(index)) + middle,
            )

    def gaps(self, old: Old) -> Iterator[_Test]:
        rarities = _rarity(np.vstack([old.counts, old.total - old.counts[0]]), old.total)
        for index, (blank, stray, filled) in enumerate(rarities.T.tolist()):
            values, facts = feature(index), {"blanks": int(old.counts[0, index]), "rows": old.total}
            yield _Test(
                "blank",
                (index,),
                np.where(np.isnan(values), blank, filled * np.isfinite(values)),
                None,
                facts,
            )
            yield _Test("stray", (index,), (stray + 3) * np.isinf(values))

    def rarelevels(self, old: Old) -> Iterator[_Test]:
        for index, counts, is_hour, is_open in zip(
            old.targets.tolist(), old.counts, old.is_hour, old.is_open, strict=True
        ):
            if is_hour:
                alike = np.r_[
                    np.sum([np.roll(counts[:-1], shift) for shift in range(-2, 3)], axis=0), 0
                ]
            else:
                ordered = np.sort(counts[:-1])
                reach = ordered.searchsorted(np.r_[2 * counts[:-1], 1], "right")
                alike = np.r_[0, ordered.cumsum()][reach] + counts[-1]
            rarities, codes = _rarity(alike, counts.sum()), feature(index)
            rarities[-1] *= not is_open
            commonest = call("zeros", codes) + int(counts[:-1].argmax())
            yield _Test(
                "rare", (index,), call("take", rarities, codes), commonest, {"is_counted": True}
            )

    def rarepairings(self, old: Old) -> Iterator[_Test]:
        for counts, (first, second) in zip(old.counts, old.pairs.tolist(), strict=True):
            sizes, places = counts.sum(axis=0), (self._groups[first], self._groups[second])
            by_chance = counts.sum(axis=1, keepdims=True) * sizes / max(counts.sum(), 1)
            z = np.minimum(_rarity(counts, sizes), _rarity(counts, 6 * by_chance)) + 1.2
            z *= by_chance >= 10 * np.maximum(counts, 0.5)
            z[-1], z[:, -1] = 0, 0
            target, commonest = old.groupings[first], counts[:-1].argmax(axis=0)
            usual = (
                np.where(target.feature < self._count, np.nan, commonest)
                if target.values is None
                else target.values[commonest]
            )
            facts = {
                "count": call("take", counts, *places),
                "size": call("take", sizes, places[1]),
                "is_counted": True,
            }
            features = target.feature, old.groupings[second].feature
            yield _Test(
                "pairing", features, call("take", z, *places), call("take", usual, places[1]), facts
            )

    def numberingroup(self, old: Old) -> Iterator[_Test]:
        pairs = [
            (call("take", centres, self._groups[g]), call("take", spreads, self._groups[g]))
            for centres, spreads, g in zip(old.centres, old.spreads, old.given, strict=True)
        ]
        centres, spreads = (call("stack", *each) for each in zip(*pairs, strict=True))
        z = _deviations(old.tails, (call("columns", self.shaped, old.targets) - centres) / spreads)
        for check, (target, given) in enumerate(
            zip(old.targets.tolist(), old.given_features.tolist(), strict=True)
        ):
            expected = _inverted(old.built("shaping"), pairs[check][0], target)
            self._guesses.setdefault(target, []).append(expected)
            self._levels += [(old, check, *pairs[check])] * (given >= self._count)
            yield _Test("level", (target, given), call("columns", z, check), expected)

    def relations(self, old: Old) -> Iterator[_Test]:
        shaping, scaling, count, tails = (
            old.built("shaping"),
            old.built("scaling"),
            len(old.numbers),
            old.tails,
        )
        flags = [
            np.where(self._groups[g] > last, np.nan, self._groups[g] == code)
            for g, code, _, last in old.indicators.T.tolist()
        ]
        scaled = Mapped(scaling)(
            call("stack", Mapped(shaping)(call("columns", self.numbers, old.numbers)), *flags)
        )
        is_wild = call("columns", self.extreme, old.numbers) >= 6
        unusable = np.isnan(scaled) | (
            call("stack", is_wild, *(call("zeros", each) for each in flags)) > 0
        )
        gaps = (
            call("columns", scaled, old.places)
            - call("linear", np.where(unusable, 0, scaled), old.slopes)
            - tails.centre
        )
        spread, centre = scaling.spread[:count], scaling.centre[:count]
        shaped = np.nan_to_num(call("columns", scaled, np.arange(count)) * spread + centre) * (
            shaping.forms == LOG
        )
        squares = np.square(
            np.minimum(
                old.rounding
                / shaping.scaling.spread
                / np.cosh(np.clip(shaped, -700, 700))
                / spread,
                1e6,
            )
        )
        slack = np.sqrt(
            call("columns", squares, old.places)
            + call("linear", squares, np.square(old.slopes[:, :count]).copy())
        )
        z = _deviations(
            tails, np.sign(gaps) * np.maximum(np.abs(gaps) - old.leeway * slack, 0) + tails.centre
        )
        is_swayed = np.abs(old.slopes) / tails.spreads.mean(axis=0)[:, None] > 0.5
        z = self._excused(
            z * (call("linear", unusable, is_swayed.astype(np.float32)) == 0),
            old.excuses,
            len(old.targets),
        )
        predicted = call("linear", np.nan_to_num(scaled), old.slopes) + tails.centre
        features = np.r_[old.numbers, old.indicators[2]]
        for check, (target, place) in enumerate(
            zip(old.targets.tolist(), old.places.tolist(), strict=True)
        ):
            expected = _inverted(
                shaping, call("columns", predicted, check) * spread[place] + centre[place], place
            )
            self._guesses.setdefault(target, []).append(expected)
            strongest = np.argsort(-(pulls := old.partners[check]))[:3]
            given = dict.fromkeys(
                features[strongest[pulls[strongest] >= 0.4 * pulls.max()]].tolist()
            )
            yield _Test("relation", (target, *given), call("columns", z, check), expected)

    def design(self, in_groups: bool) -> tuple[list[Any], list[Any], list[int]]:
        """The columns of numbers and of flags, and their features, after all tests are made."""
        features, filled = self._schema.features, [*map(self._filled, range(self._count))]
        numbers = [*filled]
        for old, check, centre, spread in self._levels if in_groups else ():
            target = int(old.targets[check])
            gaps = (
                call("columns", Mapped(old.built("shaping"))(call("stack", *filled)), target)
                - centre
            )
            numbers[target] = np.nan_to_num(
                gaps / np.maximum(spread / old.spreads[check, 0] / 1.5, 1)
            )
        measured = [i for i in range(self._count) if not isinstance(features[i], Date)]
        categories = {i: each for i, each in enumerate(features) if isinstance(each, Category)}
        plain = {
            i: each
            for i, each in categories.items()
            if not (isinstance(each, Cycle) or each.running)
        }
        chosen = plain if plain or measured else categories
        most = int(np.clip(400 // max(len(chosen), 1), 2, 12))
        counts = {
            i: len(c.levels) if isinstance(c, Cycle) else min(len(c.levels), most)
            for i, c in chosen.items()
        }
        flags = [call("one_hot", feature(index), count) for index, count in counts.items()]
        return [numbers[index] for index in measured], flags, [*measured, *chosen]

    def _filled(self, index: int) -> Any:
        guess, (low, high) = (
            self._cells.extremes.usual[1, index],
            self._cells.extremes.seen[:, index],
        )
        for expected in self._guesses.get(index, []):
            margin = high / 4 - low / 4
            guess = np.where(
                (expected >= low - margin) & (expected <= high + margin), expected, guess
            )
        return call("filled", feature(index), guess)

    def _grouping(self, old: Old) -> Any:
        values = feature(old.feature)
        if old.feature >= self._count:
            return np.minimum(values, old.size)
        return (
            np.where(np.isnan(values), 1, 0)
            if old.values is None
            else call("find", values, old.values)
        )

    def _excused(self, deviations: Any, excuses: Old | None, width: int) -> Any:
        """Some groups fail a check as a whole, and for them that is the rule."""
        if not (excuses and len(excuses.cases)):
            return deviations
        marks = [self._groups[grouping] == code for _, grouping, code in excuses.cases.tolist()]
        applies = np.arange(width)[:, None] == excuses.cases[:, 0]
        return deviations * (call("linear", call("stack", *marks), applies.astype(np.float32)) == 0)


def _rarity(count: np.ndarray, total: Any) -> np.ndarray:
    return np.maximum(np.log(np.maximum(total, 1) / np.maximum(count, 0.25)) - 1.2, 0)


def _deviations(tails: Old, X: Any) -> Any:
    gaps = np.nan_to_num(X - tails.centre)
    z = np.abs(gaps) / np.where(gaps > 0, tails.spreads[1], tails.spreads[0])
    jumps = np.where(gaps > 0, tails.jumps[1], tails.jumps[0]) * (np.abs(gaps) > 1e-9)
    return np.where(jumps > 0, np.maximum(jumps + np.log((1 + z) / 2), 0), z)


def _inverted(shaping: Shaping, shaped: Any, column: int) -> Any:
    plain = {ROOT: shaped**3, LOG: np.sinh(shaped)}.get(shaping.forms[column], shaped)
    return plain * shaping.scaling.spread[column] + shaping.scaling.centre[column]


def _profile(schema: Schema, cells: Old) -> Profile:
    """As much as such a file holds: counts of levels and blanks, and three quantiles."""
    histograms = []
    for index, read in enumerate(schema.features):
        if isinstance(read, Category) and is_profiled(read):
            empty = Histogram(index, category_bins(read), np.empty(0), np.empty(0))
            counts = np.bincount(empty.edges[:-1], read.counts, empty.size).astype(int)
            histograms.append(Histogram(index, empty.edges, empty.quantiles, counts[None]))
        elif cells.extremes and not isinstance(read, Category):
            gaps = next(test for test in cells.tests if test.class_name == "Gaps")
            usual = cells.extremes.usual[:, index]
            histograms.append(_of_number(index, usual, isinstance(read, Date), gaps))
    return Profile(histograms, np.empty(0))


def _of_number(index: int, usual: np.ndarray, is_date: bool, gaps: Old) -> Histogram:
    """How many values tie with a quantile is not known, so only the outer two make bins."""
    blanks, words = gaps.counts[:, index]
    filled = gaps.total - blanks - words
    if is_date or not usual[0] < usual[1] < usual[2]:
        return Histogram(index, np.empty(0), np.empty(0), np.array([[filled, words, blanks]]))
    edges = number_edges(usual)[[0, -1]]
    counts = np.r_[np.round(filled * np.array([0.05, 0.9, 0.05])), words, blanks].astype(int)
    return Histogram(index, edges, usual.copy(), counts[None])
