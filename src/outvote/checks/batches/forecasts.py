"""What earlier batches lead one to expect of a measure, and how far off that usually is."""

from typing import NamedTuple

import numpy as np

from outvote.checks.series.calendar import HOUR, WEEK
from outvote.checks.series.panel import Panel
from outvote.checks.series.seasons import adjust

RECENT = 7  # batches whose median is the level
_USUAL, _TIMES = 0.95, 3.0  # a change is so many times that quantile of the earlier errors
_FEW = 7  # so many errors may understate that quantile by half


class Forecast(NamedTuple):
    """Of one measure, in each batch that has it. The last is the one that is judged."""

    times: np.ndarray
    values: np.ndarray
    expected: np.ndarray
    limit: float  # of an error

    @property
    def errors(self) -> list[float]:
        """From what was expected, and if the last batch's error is to last.

        Until a weekly season can be learnt, also from the batch of a week before.
        """
        last, own = (self.values - self.expected)[-2:]
        ages = self.times[-1] - self.times
        weekly = self.values[(np.abs(ages - WEEK) < HOUR * 6) & (ages[0] < 3 * WEEK)]
        return [own, own - last, *(self.values[-1] - weekly[-1:])]


def forecast(times: np.ndarray, values: np.ndarray) -> list[Forecast]:
    """`values` are laid out (measure, batch), with NaN for none. Each measure is a series."""
    owners, places = np.nonzero(~np.isnan(values))
    panel = Panel(np.arange(len(owners)), owners, times[places], np.zeros(len(owners)))
    own = values[owners, places]
    highest = panel.each(np.nanmax(values, axis=1))  # below zero, no logarithm is tried
    adjusted = adjust(panel, own - highest, True)
    level = panel.moved(panel.running_median(adjusted.values, RECENT), -(RECENT // 2 + 1))
    expected = adjusted.restore(level, slice(None)) + highest
    errors = np.fmin(np.abs(own - expected), np.abs(panel.changes(own - expected)))
    errors[panel.starts[1:] - 1] = np.nan
    limits = _TIMES * panel.quantile(errors, _USUAL) * (1 + _FEW / panel.counts)
    spans = (slice(*panel.starts[index : index + 2]) for index in range(len(values)))
    return [
        Forecast(panel.times[span], own[span], expected[span], limit)
        for span, limit in zip(spans, limits, strict=True)
    ]
