"""What a second look at a cell knows: the first verdicts on its row, its column and its table."""

import numpy as np
from scipy.special import expit

from outvote.checks.cells.strata import Classes, divergence
from outvote.operators.network import MISSING
from outvote.stats.robust import median_of

BANDS = np.array([-5.0, -2.5, 0.0])  # the log odds at which each begins
OF_ROW = (
    "first",  # the cell's own log odds
    "row_highest",  # of the row's other cells
    "row_wrong",  # how many of those are likelier wrong than right
    "given_highest",  # of the cells that the checks which suspect it rest on
    "dependent_highest",  # of the cells that are suspected by a check which rests on it
    "dependents",  # how many of those there are
)
OF_COLUMN = (
    "column_wrong",  # the share of the column's training cells that are likelier wrong than right
    "column_expected",  # their mean probability
    "column_doubtful",  # how many are neither clearly wrong nor clearly right
    "column_surest",  # the median log odds of those that are likelier wrong
    "table_wrong",  # the same share, in the median column
    "table_doubtful",
)
OF_BAND = (
    "band_rows",  # in which the column's cell has about the same log odds
    "band_share",
    "band_cohesion_highest",  # of those rows
    "band_cohesion_mean",
    "band_divergence",  # of those rows from all others
)
CONTEXT = (*OF_ROW, *OF_COLUMN, *OF_BAND)


def summarise(odds: np.ndarray, floor: float, classes: Classes) -> np.ndarray:
    """`OF_COLUMN` and `OF_BAND`, from the log odds of training rows that are in these classes.

    The result is laid out (column, band, summary), and its first band is for cells below them all.
    """
    wrong, doubtful = (odds > 0).mean(axis=0), (np.abs(odds) < 3).sum(axis=0)
    surest, of_bands = (
        np.full(len(wrong), np.nan),
        np.zeros((len(wrong), len(BANDS) + 1, len(OF_BAND))),
    )
    of_bands[..., OF_BAND.index("band_cohesion_highest") :] = np.nan
    for column in np.flatnonzero(odds.max(axis=0) > BANDS[0]).tolist():
        own = np.ascontiguousarray(odds[:, column])
        surest[column], of_bands[column, 1:] = (
            median_of(own[own > 0]),
            _of_bands(own, column, classes),
        )
    means = (expit(odds) - expit(floor)).mean(axis=0)
    of_table = np.tile([np.median(wrong), doubtful.mean()], (len(wrong), 1))
    of_columns = np.c_[wrong, means, doubtful, surest, of_table][:, None].repeat(len(BANDS) + 1, 1)
    return np.fmax(np.dstack([of_columns, of_bands]), MISSING).astype(np.float32)


def _of_bands(odds: np.ndarray, column: int, classes: Classes) -> np.ndarray:
    """For each of `BANDS`, what `CONTEXT` says of the rows whose cell is in it."""
    rows, size = np.flatnonzero(odds > BANDS[0]), len(BANDS)
    bands = BANDS.searchsorted(odds[rows]) - 1
    counts, tallies = np.bincount(bands, minlength=size), classes.tally(bands, size, column, rows)
    tested = divergence(tallies, classes.totals[classes.columns != column] - tallies)
    cohesion = classes.cohesion(rows, bands, size, column)
    return np.c_[counts, counts / len(odds), cohesion, np.where(counts > 3, tested, np.nan)]
