"""Several sensors of the same entities, judged as one."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from outvote.checks.series.events import Event, Measured, Readings
from outvote.checks.series.judging import Extent
from outvote.checks.series.panel import Panel
from outvote.checks.series.seasons import without_trend
from outvote.checks.series.shapes import find_shapes
from outvote.checks.series.windows import judge_together, standardised

_SMOOTHED = 16  # rows, over which the distance from the usual readings is taken


def judge_sensors(
    sensors: Sequence[Readings], states: Sequence[Readings], told: Sequence[Event], extent: Extent
) -> Measured:
    """All share one panel, and may have blanks. `states` are flags, which have no events."""
    panel = [*sensors, *states][0].panel
    sensors = [replace(each, values=_filled(panel, each.values)) for each in sensors]
    lines = [standardised(panel, without_trend(panel, each.values)) for each in sensors]
    for flags in (_filled(panel, each.values) for each in states):
        # Scaled by its deviation, a rare flag would outweigh every sensor.
        lines.append((flags - flags.mean()) / (np.ptp(flags) or 1))
    stretches = judge_together(panel, np.column_stack(lines), extent.pool)
    events = [*find_shapes(sensors, stretches, told, extent.n_tests)] if sensors[1:] else []
    scores = stretches.scores + _remoteness(panel, sensors)
    return Measured.none(panel)._replace(events=events).scoring(panel, scores)


def _remoteness(panel: Panel, sensors: Sequence[Readings]) -> np.ndarray:
    """From 0 to 2, by the distance from the usual readings, whatever the time.

    The windows of a long fault are each other's neighbours, so they alone would miss it.
    """
    is_usual = (panel.rows < 0) | panel.each(panel.sum(panel.rows < 0) < 4 * _SMOOTHED)
    squares = np.zeros(len(panel))
    for values in (panel.running_mean(each.values, _SMOOTHED) for each in sensors):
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
