"""Several sensors of the same entities, judged as one."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from outvote.checks.series.events import Event, Measured, Readings
from outvote.checks.series.judging import Extent
from outvote.checks.series.panel import Panel
from outvote.checks.series.seasons import without_trend
from outvote.checks.series.shapes import with_shapes
from outvote.checks.series.windows import AXES, judge_together, standardised
from outvote.transforms.axes import principal_axes

_RIDGE = 0.02  # of a sensor's variance
_SMOOTHED = 16  # rows, over which the distance from the usual readings is taken


def judge_sensors(
    sensors: Sequence[Readings], states: Sequence[Readings], told: Sequence[Event], extent: Extent
) -> Measured:
    """All share one panel, and may have blanks. `states` are flags, which have no events."""
    panel = [*sensors, *states][0].panel
    sensors = [replace(each, values=_filled(panel, each.values)) for each in sensors]
    lines = _whitened(panel, sensors)
    # Scaled by its deviation, a rare flag would outweigh every sensor.
    flags = [_filled(panel, each.values) for each in states]
    flags = [(each - each.mean()) / (np.ptp(each) or 1) for each in flags]
    stretches = judge_together(panel, np.column_stack([lines, *flags]), extent.pool)
    found = with_shapes(sensors, stretches, told, extent.n_tests) if sensors[1:] else []
    known = {*map(id, told)}
    events, scores = (
        [e for e in found if id(e) not in known],
        stretches.scores + _remoteness(panel, lines),
    )
    return Measured.none(panel)._replace(events=events).scoring(panel, scores)


def _whitened(panel: Panel, sensors: Sequence[Readings]) -> np.ndarray:
    """Along the principal axes, so that sensors which part from each other count for much."""
    if not sensors:
        return np.empty((len(panel), 0))
    lines = np.column_stack([standardised(panel, without_trend(panel, e.values)) for e in sensors])
    axes, variances = principal_axes(lines, len(sensors))
    scales = (variances + _RIDGE) ** -0.5
    return lines @ axes.T * np.where(np.arange(len(axes)) < AXES, scales, scales.clip(max=1))


def _remoteness(panel: Panel, lines: np.ndarray) -> np.ndarray:
    """From 0 to 2, by the distance from the usual readings, whatever the time.

    The windows of a long fault are each other's neighbours, so they alone would miss it.
    """
    is_usual = (panel.rows < 0) | panel.each(panel.sum(panel.rows < 0) < 4 * _SMOOTHED)
    squares = np.zeros(len(panel))
    for values in (panel.running_mean(each, _SMOOTHED) for each in lines.T):
        middle = panel.each(panel.quantile(np.where(is_usual, values, np.nan), 0.5))
        distances = np.abs(values - middle)
        spread = panel.quantile(np.where(is_usual, distances, np.nan), 0.5)
        squares += (distances / panel.each(spread + panel.mean(distances) / 4 + 1e-300)) ** 2
    return 2 * squares / (squares + panel.each(panel.quantile(squares, 0.5)) + 1e-300)


def _filled(panel: Panel, values: np.ndarray) -> np.ndarray:
    """A blank gets the entity's last reading, or else its median."""
    if not (is_blank := np.isnan(values)).any():
        return values
    last = np.maximum.accumulate(np.where(is_blank & (panel.ranks > 0), 0, np.arange(len(panel))))
    values = values[last]
    return np.nan_to_num(
        np.where(np.isnan(values), panel.each(panel.quantile(values, 0.5)), values)
    )
