"""Numbers that disagree with the rest of their row."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from outvote.default.checks.base import CellTest, Evidence, Remark
from outvote.default.checks.groupings import Excuses, Grouping
from outvote.default.checks.words import Words
from outvote.kernels.tiles import project
from outvote.transforms.scaling import Scaling
from outvote.transforms.shaping import LOG, Shaping, Tails, sorted_columns

MAX_PREDICTORS = 128
_MAX_INDICATORS = 48
_UNEXPLAINED = 0.7  # a relation must leave less than this share of a number's spread
_ROUNDS = 3
_LEAST_SPREAD = 2e-3  # of the target's own, for a relation that is exact
_WILD = 6  # deviations at which a predictor no longer predicts anything


class Candidate(NamedTuple):
    """A fitted test, and each of its checks' typical error in the user's units, as a logarithm."""

    test: "Relations"
    log_errors: np.ndarray


@dataclass(frozen=True, eq=False)
class Relations(CellTest):
    """Each number regressed on a block of others, and on the commonest levels of the categories.

    With plain columns it finds broken sums, and with their logarithms broken products.
    """

    kind = "relation"
    numbers: np.ndarray  # the block
    shaping: Shaping  # of the block
    indicators: np.ndarray  # (grouping, code, feature or last common code; indicator)
    scaling: Scaling  # of the block and the indicators together
    rounding: np.ndarray  # half of the step that each number of the block is written in
    places: np.ndarray  # each check's target within the block
    slopes: np.ndarray  # (check, predictor)
    partners: np.ndarray  # the same: partial correlations, by which a reason names the others
    leeway: np.ndarray  # how much of what rounding could explain is excused
    tails: Tails
    excuses: Excuses | None = None

    @classmethod
    def fit(
        cls,
        rows: Evidence,
        numbers: np.ndarray,
        shaping: Shaping,
        indicators: np.ndarray,
        steps: np.ndarray,
    ) -> Candidate | None:
        """`steps` is the finest difference that each number can show, in the user's units."""
        design = _design(rows, numbers, shaping, indicators)
        sound = (rows.extremes[:, numbers] < _WILD).all(axis=1)
        complete = sound & ~np.isnan(design).any(axis=1)
        kept = next((m for m in (complete, sound) if m.sum() >= 5 * design.shape[1]), None)
        if kept is None:
            return None
        medians = [each[len(each) // 2] for each in sorted_columns(design[kept])]
        filled = np.where(np.isnan(design), medians, design)[kept]
        scaling, slopes, spreads, partial = _regress(filled, len(numbers))
        places = np.flatnonzero((spreads < _UNEXPLAINED) & np.isfinite(steps))
        if not len(places):
            return None
        slopes = np.ascontiguousarray(slopes[places], np.float32)
        scaled = scaling.apply(filled)
        residuals = scaled[:, places] - project(scaled, slopes)
        stretch = _stretch(shaping, filled[:, places], places) * scaling.spread[places]
        tails = Tails.fit(sorted_columns(residuals.astype(float)), _LEAST_SPREAD)
        shared = numbers, shaping, indicators, scaling
        checks: Any = places, slopes, partial[places], np.ones(len(places)), tails
        test = cls(numbers[places], *shared, np.nan_to_num(steps) / 2, *checks)
        # A count is written in coarse steps but is not rounded, which small residuals give away.
        used = np.abs(residuals - tails.centre) / np.maximum(test._slack(scaled), 1e-30)
        test = replace(test, leeway=np.minimum(1.5 * np.quantile(used, 0.9, axis=0), 1))
        return Candidate(test, np.log(tails.spreads.mean(axis=0) * stretch))

    def only(self, checks: np.ndarray, rows: Evidence, groupings: list[Grouping]) -> Self:
        """Just these checks, with the groups that break them as a whole excused."""
        tails = Tails(*(part[..., checks] for part in vars(self.tails).values()))
        names = "targets", "places", "slopes", "partners", "leeway"
        test = replace(self, tails=tails, **{name: getattr(self, name)[checks] for name in names})
        excuses = Excuses.find(test.deviations(rows), test.targets, rows.groups, groupings)
        return replace(test, excuses=excuses)

    def expected(self, rows: Evidence) -> np.ndarray:
        """Each check's prediction, in the user's units."""
        scaled = self._predict(self._scaled(rows)) + self.tails.centre
        shaped = scaled * self.scaling.spread[self.places] + self.scaling.centre[self.places]
        return self.shaping.invert(shaped, self.places)

    def deviations(self, rows: Evidence) -> np.ndarray:
        scaled = self._scaled(rows)
        unusable = np.isnan(scaled)
        unusable[:, : len(self.numbers)] |= rows.extremes[:, self.numbers] >= _WILD
        predicted = self._predict(np.where(unusable, 0, scaled))
        gaps = scaled[:, self.places] - predicted - self.tails.centre
        gaps = np.sign(gaps) * np.maximum(np.abs(gaps) - self.leeway * self._slack(scaled), 0)
        z = self.tails.deviations(gaps + self.tails.centre)
        if unusable.any():  # the fault then lies with the predictor, which has tests of its own
            z *= project(unusable, (self._influence() > 0.5).astype(np.float32)) == 0
        return self.excuses.apply(z, rows.groups) if self.excuses else z

    def describe(self, check: int, expected: float, row: Evidence, words: Words) -> Remark:
        target = int(self.targets[check])
        features = np.r_[self.numbers, self.indicators[2]]
        offsets = np.nan_to_num(self._scaled(row))
        pulls = self.partners[check] * np.abs(offsets[0]).clip(1, 2)
        strongest = np.argsort(-pulls)[:3]
        given = dict.fromkeys(features[strongest[pulls[strongest] >= 0.4 * pulls.max()]].tolist())
        text = f"{words.cell(target)}; about {words.value(target, expected)} is usual"
        return Remark((target, *given), f"{text} when {' and '.join(map(words.cell, given))}")

    def _scaled(self, rows: Evidence) -> np.ndarray:
        return self.scaling.apply(_design(rows, self.numbers, self.shaping, self.indicators))

    def _predict(self, scaled: np.ndarray) -> np.ndarray:
        return project(np.nan_to_num(scaled), self.slopes).astype(float)

    def _slack(self, scaled: np.ndarray) -> np.ndarray:
        """How much of a residual the rounding of the row's numbers can explain."""
        count = len(self.numbers)
        spread, centre = self.scaling.spread[:count], self.scaling.centre[:count]
        shaped = np.nan_to_num(scaled[:, :count] * spread + centre) * (self.shaping.forms == LOG)
        slack = (
            self.rounding / self.shaping.scaling.spread / np.cosh(shaped.clip(-700, 700)) / spread
        )
        squares = np.square(slack.clip(max=1e6))
        weights = np.square(self.slopes[:, :count]).copy()
        return np.sqrt(squares[:, self.places] + project(squares, weights))

    def _influence(self) -> np.ndarray:
        """By how many residual spreads a usual change in each predictor moves each prediction."""
        return np.abs(self.slopes) / self.tails.spreads.mean(axis=0)[:, None]


def choose_indicators(rows: Evidence, groupings: list[Grouping], most: int) -> np.ndarray:
    """The commonest levels of the categories, but for each one's commonest of all."""
    found = []
    for index, grouping in enumerate(groupings):
        if grouping.feature >= rows.shaped.shape[1]:
            counts = np.bincount(rows.groups[:, index], minlength=grouping.size)[: grouping.size]
            common = np.flatnonzero(counts >= 20)
            for code in common[np.argsort(-counts[common], kind="stable")][1:12]:
                found.append((counts[code], index, code, grouping.feature, common.max()))
    best = sorted(found, reverse=True)[: min(most, _MAX_INDICATORS)]
    return np.array([each[1:] for each in best], np.int64).reshape(-1, 4).T.copy()


def _design(
    rows: Evidence, numbers: np.ndarray, shaping: Shaping, indicators: np.ndarray
) -> np.ndarray:
    """A rare or unseen level has no known effect, so it counts as a blank."""
    grouping, code, _, last_common = indicators
    codes = rows.groups[:, grouping]
    flags = np.where(codes > last_common, np.nan, codes == code)
    return np.c_[shaping.apply(rows.cells.numbers[:, numbers]), flags]


def _regress(
    design: np.ndarray, targets: int
) -> tuple[Scaling, np.ndarray, np.ndarray, np.ndarray]:
    """All regressions at once, from one precision matrix, refitted without the rows that break it.

    Returns the scaling, the slopes, the residual spreads and the partial correlations.
    """
    kept = design
    for _ in range(_ROUNDS):
        scaling = Scaling.standard(kept)
        scaled = scaling.apply(kept, np.float64)
        varies = scaled.any(axis=0)
        precision = np.linalg.inv(
            scaled.T @ scaled / len(kept) + np.diag(np.where(varies, 1e-7, 1))
        )
        pivots = np.diag(precision)[:targets]
        worst = np.abs(scaled @ precision[:, :targets] / np.sqrt(pivots)).max(axis=1)
        fits = worst <= max(3.5, np.quantile(worst, 0.97))
        if fits.all():
            break
        kept = kept[fits]
    slopes = np.eye(targets, design.shape[1]) - precision[:targets] / pivots[:, None]
    partial = np.abs(slopes) * np.sqrt(pivots[:, None] / np.diag(precision))
    return scaling, slopes, 1 / np.sqrt(pivots), partial.astype(np.float32)


def _stretch(shaping: Shaping, shaped: np.ndarray, places: np.ndarray) -> np.ndarray:
    """How many of the user's units one shaped unit typically is."""
    logarithmic = shaping.forms[places] == LOG
    growth = np.log(np.cosh(shaped * logarithmic)).mean(axis=0)
    return shaping.scaling.spread[places] * np.exp(growth)
