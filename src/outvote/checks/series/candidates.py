"""One choice of entity and sequence, tried on some of the rows for what it predicts."""

from dataclasses import dataclass, field

import numpy as np
from scipy.special import ndtri
from scipy.stats import rankdata

from outvote.checks.series.memory import LEVEL, METER, QUIET, SERIES, STATE
from outvote.checks.series.panel import Panel
from outvote.checks.series.seasons import unknown_period
from outvote.checks.series.spool import NO_ENTITY, Spool
from outvote.stats.groups import is_graded
from outvote.table.kinds.number import Number
from outvote.table.times import DAY

TRIED_ROWS = 30_000  # each candidate is tried on whole entities with about so many rows
_LEAST_ROWS, _LEAST_EACH = 24, 4  # in all, and for the average entity
MANY = 20  # entities; the levels of fewer are well known to the model's own checks
_LEAST_GAIN = 0.1  # in log likelihood for each row, as for the model's keys
_CHANCE = 4.5  # standard errors that a correlation hardly reaches by chance
_LONGEST_LAG = 32  # rows
_CONSTANT = 0.1  # of the rows, in entities that never change, make a number a mere attribute
_SMOOTH = 0.3  # the correlation with the last row that makes uneven rows a series
_BACKWARDS = 0.005  # the share of a meter's readings at which it may turn back


@dataclass
class Candidate:
    """One choice of entity and sequence, on some of the rows."""

    entity: list[str]
    sequence: str | None
    panel: Panel
    size: int  # entities in the whole table
    gains: dict[str, float] = field(default_factory=dict)
    columns: dict[str, str] = field(default_factory=dict)
    is_graded: bool = False  # the key is a number whose neighbouring values are alike

    @property
    def regularity(self) -> float:
        """The share of rows that are readings at even steps, with no second at the same time."""
        panel = self.panel
        even = panel.is_regular & (panel.counts > 4) & (panel.mean(panel.waits == 0) < 0.1)
        return float(panel.each(even).mean()) if self.sequence else 0.0

    @property
    def merit(self) -> float:
        """Even readings come first, then what the entity predicts, then many entities in time."""
        gain = sum(self.gains.values())
        if self.regularity > 0.5:
            is_phase = np.nanmedian(self.panel.steps) in (DAY, 7 * DAY) and self.size in (7, 24)
            bonus = 0.2 * (gain > 0 and not (is_phase or self.is_graded)) - 0.1 * len(self.entity)
            return 1000 + self.regularity + bonus
        flows = sum(how in (SERIES, METER) for how in self.columns.values())
        if not self.entity:
            return _LEAST_GAIN * (flows > 0) + 1e-9
        if self.is_graded or len(self.entity) > 1 or (self.size < MANY and not flows):
            return 0.0
        if self.size < MANY and not gain:
            return 0.0
        may_burst = bool(self.sequence) and len(self.panel) >= _LEAST_EACH * len(self.panel.counts)
        return gain + 2 * _LEAST_GAIN * (gain > 0) * flows + 1e-6 * may_burst * np.log(self.size)


def make_candidate(
    spool: Spool, entity: list[str], sequence: str | None, times: np.ndarray, is_asked: bool
) -> Candidate | None:
    keys = spool.keys(entity)
    usable = (keys != NO_ENTITY) & ~np.isnan(times)
    distinct, count = np.unique(keys[usable]), int(usable.sum())
    if not count or (not is_asked and (count < _LEAST_ROWS or len(distinct) > 0.9 * count)):
        return None
    tried = min(max(len(distinct) * TRIED_ROWS // count, MANY), len(distinct))
    rows = np.flatnonzero(usable & (keys <= distinct[tried - 1]))
    if len(rows) > 2 * TRIED_ROWS and sequence:
        rows = rows[times[rows] <= np.partition(times[rows], TRIED_ROWS)[TRIED_ROWS]]
    elif not sequence:
        rows = rows[:: 1 + len(rows) // (2 * TRIED_ROWS)]
    rows = rows[np.lexsort((times[rows], keys[rows]))]
    panel = Panel(rows, keys[rows], times[rows], np.zeros(len(rows)))
    return Candidate(entity, sequence, panel, len(distinct))


def try_column(
    candidate: Candidate, column: str, values: np.ndarray, has_entity: bool, has_sequence: bool
) -> None:
    """The last two say what the user has vouched for."""
    panel = candidate.panel[~np.isnan(values[candidate.panel.rows])]
    if len(panel) < (4 if has_entity else _LEAST_ROWS):
        return
    panel = panel.untied(values[panel.rows])
    changes = panel.changes(own := values[panel.rows])
    pairs = len(panel) - len(panel.counts)
    moves = panel.sum(np.abs(changes) > 0)
    constant = (panel.counts - 1)[moves == 0].sum()
    if constant >= _CONSTANT * pairs and 2 * moves.sum() <= pairs:  # it describes the entity
        return
    scores = _normal_scores(own)
    is_level = 2 * np.unique(own, return_counts=True)[1].max() < len(own)  # and not mostly 0
    if (gain := _gain(scores, panel.owners) * is_level) > _LEAST_GAIN:
        candidate.gains[column] = gain
    if candidate.entity and (
        (has_entity and is_level) or (gain > _LEAST_GAIN and candidate.size >= MANY)
    ):
        candidate.columns[column] = LEVEL
    if not candidate.sequence or (panel.waits > 0).sum() < _LEAST_ROWS / 2:
        return
    turns = ((changes[1:] < 0) & ~(changes[:-1] < 0)).sum()
    if turns <= max(2, _BACKWARDS * pairs) and (changes > 0).sum() > max(pairs / 3, 10 * turns):
        candidate.columns[column] = METER
        return
    if len(np.unique(own)) <= 2:  # a flag has states, and no readings
        if candidate.regularity > 0.5:
            candidate.columns.setdefault(column, STATE)
        return
    autocorrelation, is_clear = _autocorrelation(panel, scores, 1)
    if not (is_clear or candidate.entity):
        is_clear = any(_autocorrelation(panel, scores, lag)[1] for lag in range(2, _LONGEST_LAG))
        is_clear = is_clear or bool(
            unknown_period(panel, own)
        )  # a sparse season hardly shows in ranks
    tied = 1 - (panel.waits > 0).sum() / pairs  # rows that share their times are likelier a list
    if candidate.regularity > 0.5:
        candidate.columns[column] = (
            SERIES if is_clear or candidate.entity or has_sequence else QUIET
        )
    elif is_clear and (has_sequence or (tied < 0.5 and autocorrelation > _SMOOTH * (1 + 2 * tied))):
        candidate.columns[column] = SERIES


def _normal_scores(values: np.ndarray) -> np.ndarray:
    return ndtri(rankdata(values) / (len(values) + 1))


def _gain(scores: np.ndarray, groups: np.ndarray) -> float:
    """From the correlation of each row with the mean of the others in its group."""
    counts, centred = np.bincount(groups)[groups], scores - scores.mean()
    others = (np.bincount(groups, centred)[groups] - centred) / counts
    fit = centred @ others / max(np.linalg.norm(centred) * np.linalg.norm(others), 1e-300)
    is_clear = fit > _CHANCE * (2 / len(scores)) ** 0.5
    return float(-np.log(1 - min(fit, 0.99) ** 2) / 2) if is_clear else 0.0


def _autocorrelation(panel: Panel, scores: np.ndarray, lag: int) -> tuple[float, bool]:
    """The correlation with an earlier row of the entity, and whether it is more than chance."""
    is_long = panel.counts >= _LEAST_ROWS / 2
    rest = (scores - panel.each(panel.mean(scores))) * panel.each(is_long)
    follows, count = np.flatnonzero(panel.ranks >= lag), max(panel.counts[is_long].sum(), 1)
    autocorrelation = (
        rest[follows] @ rest[follows - lag] / max(rest @ rest, 1e-300) + is_long.sum() / count
    )
    return float(autocorrelation), bool(abs(autocorrelation) > _CHANCE / count**0.5)


def has_graded_key(candidate: Candidate, spool: Spool, numbers: dict[str, Number]) -> bool:
    """Whether its entity is a number that is a quantity, or that nothing shows to be a key."""
    if not candidate.gains:
        return True
    column, rows = max(candidate.gains, key=candidate.gains.__getitem__), candidate.panel.rows
    values, key = (spool.values(numbers[name])[rows] for name in (column, candidate.entity[0]))
    known = ~np.isnan(values)
    return is_graded(_normal_scores(values[known]), np.unique(key[known], return_inverse=True)[1])
