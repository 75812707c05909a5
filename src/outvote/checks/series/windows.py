"""An ensemble over the length of a window, which scores stretches that are like no other.

No length suits every series, so each member has its own. It also has its own view: the values,
their shape alone, their moves from row to row, or the size of those moves.
"""

from typing import NamedTuple

import numpy as np

from outvote.checks.series.panel import Panel
from outvote.detectors.neighbours.discords import Window, discord_scores
from outvote.transforms.axes import principal_axes

VALUES, SHAPE, MOVES, VOLATILITY = "values", "shape", "moves", "volatility"
_LEAST_WINDOWS = 4  # that fit into a series side by side, for a member to vote
_APART = 50  # neighbours lie at least this part of the series from each other
_OVERLAP = 6  # windows that hold each row
AXES = 8  # to which many sensors are reduced
_COMPARED, _POOL = 4e8, (500, 4000)  # pairs of windows in a table; and the others that each meets


class Member(NamedTuple):
    view: str
    width: int  # in rows
    points: int  # to which it is averaged down


ALONE = (
    *(Member(VALUES, width, min(width, 32)) for width in (16, 64, 256)),
    Member(SHAPE, 128, 32),
    Member(MOVES, 32, 32),
    *(Member(VOLATILITY, width, 4) for width in (32, 128)),
)
TOGETHER = (*(Member(VALUES, width, 8) for width in (16, 64, 256)), Member(MOVES, 8, 8))


class Stretches(NamedTuple):
    """For each row, in units of the distance from a series' median score to its ninth decile."""

    scores: np.ndarray  # NaN where a series is too short
    agreed: np.ndarray  # what two views reach, so at least one that ignores the level
    highest: np.ndarray  # of any member; NaN unless all of them vote

    @classmethod
    def none(cls, count: int) -> "Stretches":
        unknown = np.full(count, np.nan, np.float32)
        return cls(unknown, np.zeros(count, np.float32), unknown)


def pool_size(readings: int) -> int:
    """Smaller for a large table, so that the time grows no faster than the rows."""
    return int(np.clip(_COMPARED / readings, *_POOL))


def judge_alone(panel: Panel, values: np.ndarray, pool: int) -> Stretches:
    return _vote(panel, standardised(panel, values)[:, None], ALONE, pool)


def judge_together(panel: Panel, lines: np.ndarray, pool: int) -> Stretches:
    """`lines` are laid out (row, sensor), and centred and scaled for each entity."""
    if lines.shape[1] > AXES:
        lines = lines @ principal_axes(lines, AXES)[0].T
    return _vote(panel, lines, TOGETHER, pool // 2)


def standardised(panel: Panel, values: np.ndarray) -> np.ndarray:
    centred = values - panel.each(panel.mean(values))
    return centred / panel.each(np.sqrt(panel.mean(centred**2)) + 1e-300)


def _vote(panel: Panel, lines: np.ndarray, members: tuple[Member, ...], pool: int) -> Stretches:
    shortest = min(each.width for each in members)
    if panel.counts.max() < _LEAST_WINDOWS * shortest or (panel.rows >= 0).sum() < shortest:
        return Stretches.none(len(panel))
    moves = np.nan_to_num(np.column_stack([panel.changes(each) for each in lines.T]))
    views = {VALUES: lines, SHAPE: lines, MOVES: moves}
    if any(each.view == VOLATILITY for each in members):
        sizes = np.abs(moves[:, 0])
        views[VOLATILITY] = np.log(sizes + panel.each(panel.quantile(sizes, 0.25)) + 1e-3)[:, None]
    votes = np.array([_member(panel, views[each.view], each, pool) for each in members], "f4")
    voters, votes = np.isfinite(votes).sum(axis=0), np.nan_to_num(votes)
    with np.errstate(invalid="ignore"):
        scores = np.sqrt(np.square(votes.clip(0)).sum(axis=0) / voters)
    of_views = [votes[[each.view == view for each in members]] for view in views]
    ranked = np.sort([each.max(axis=0, initial=0) for each in of_views], axis=0)
    return Stretches(scores, ranked[-2], np.where(voters == len(members), ranked[-1], np.nan))


def _member(panel: Panel, lines: np.ndarray, member: Member, pool: int) -> np.ndarray:
    """An entity with enough of a saved past is compared with that alone."""
    least = _LEAST_WINDOWS * member.width
    past = panel.sum(panel.rows < 0).astype(np.int64)
    is_later = past >= least
    pooled = np.where(is_later, past, panel.counts * (panel.counts >= least))
    if (stride := member.width // member.points) > 1:
        lines = np.column_stack([panel.running_mean(each, stride) for each in lines.T])
    window = Window(member.points, stride, -(-member.width // _OVERLAP), member.view == SHAPE)
    lines = lines.astype(np.float32)
    distances = discord_scores(lines, panel.starts, pooled, pooled // _APART, window, pool)
    is_usual = (panel.rows < 0) | ~panel.each(is_later)
    middle, high = panel.quantile(np.where(is_usual, distances, np.nan), [0.5, 0.9])
    offsets = distances - panel.each(middle)
    # Where nearly all windows have exact copies, only the odd ones give a scale.
    scale = high - middle + np.sqrt(panel.mean(np.nan_to_num(offsets) ** 2)) / 10
    return offsets / panel.each(scale + 1e-4)
