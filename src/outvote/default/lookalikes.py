"""Outlier-free rows like the user's. What the jury makes of them sets the automatic cut-off."""

import numpy as np
from scipy.special import ndtr, ndtri
from scipy.stats import rankdata

from outvote.transforms.axes import principal_axes
from outvote.transforms.shaping import Shaping, Tails, sorted_columns

_BULK = 0.1  # a column is copied between this quantile and its mirror; its tails are modelled
_HEAVIEST = 1.5  # how much wider than the bulk suggests a tail may be
_FEW_VALUES = 10
_AXES = 64
_CORRELATED_CELLS = 400_000


def lookalikes(X: np.ndarray, rows: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Rows with the bulk, skew and correlations of the given ones, and with Gaussian tails.

    A column of few values has no tails. It is copied from all of X, so that a rare flag or count
    is as ordinary among the look-alikes as it is in the table.
    """
    most = int(np.clip(_CORRELATED_CELLS // X.shape[1], 500, 4000))
    z = _correlated_normals(X[rows[:: 1 + len(rows) // most]], count, rng)
    columns, everything, levels = sorted_columns(X[rows]), np.sort(X, axis=0), ndtr(z)
    shaping, ordered = Shaping.fit(columns, [None] * len(columns)), np.array(columns).T
    shaped = list(shaping.apply(ordered).T.copy())
    tails = Tails.fit(shaped, share=_BULK)
    spreads = tails.spreads
    if len(rows) == len(X):
        spreads = Tails.fit(shaped).spreads.clip(spreads, _HEAVIEST * spreads)
    modelled = shaping.invert(tails.centre + z * np.where(z > 0, spreads[1], spreads[0]))
    in_tail = (np.abs(z) > -ndtri(_BULK)) & (np.where(z > 0, tails.jumps[1], tails.jumps[0]) == 0)
    values = np.where(in_tail, modelled.clip(*everything[[0, -1]]), _quantiles(ordered, levels))
    few = (everything[1:] > everything[:-1]).sum(axis=0) < min(_FEW_VALUES, len(X) / 5)
    return np.where(few, _quantiles(everything, levels), values)


def _quantiles(ordered: np.ndarray, levels: np.ndarray) -> np.ndarray:
    places = np.minimum((levels * len(ordered)).astype(int), len(ordered) - 1)
    return np.take_along_axis(ordered, places, axis=0)


def _correlated_normals(X: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    scores = ndtri(rankdata(X, axis=0) / (len(X) + 1))
    scores -= scores.mean(axis=0)
    scores /= np.maximum(scores.std(axis=0), 1e-9)
    axes, variances = principal_axes(scores, _AXES)
    loadings = axes * np.sqrt(variances)[:, None]
    own = np.sqrt(np.maximum(1 - np.square(loadings).sum(axis=0), 0))
    shared = rng.standard_normal((count, len(loadings))) @ loadings
    return shared + own * rng.standard_normal((count, X.shape[1]))
