"""Outlier-free rows like the user's. What the jury makes of them sets the automatic cut-off."""

import numpy as np
from scipy.special import ndtr, ndtri
from scipy.stats import rankdata

from outvote.detectors.covariance import principal_axes
from outvote.features.shaping import Shaping, Tails, sorted_columns

BULK = 0.1  # a column is copied between this quantile and its mirror; its tails are modelled
_FEW_VALUES = 10
_AXES = 64


def lookalikes(X: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Rows with the columns' own bulk, skew and correlations, but with Gaussian tails."""
    z, columns = _correlated_normals(X, count, rng), sorted_columns(X)
    shaping = Shaping.fit(columns, [None] * len(columns))
    ordered = np.array(columns).T
    shaped = shaping.apply(ordered)
    tails = Tails.fit(list(shaped.T), share=BULK)
    modelled = tails.centre + z * np.where(z > 0, tails.spreads[1], tails.spreads[0])
    places = np.minimum((ndtr(z) * len(X)).astype(int), len(X) - 1)
    copied = np.take_along_axis(ordered, places, axis=0)
    discrete = (np.diff(shaped, axis=0) > 0).sum(axis=0) < min(_FEW_VALUES, len(X) / 5)
    flat = np.where(z > 0, tails.jumps[1], tails.jumps[0]) > 0
    values = np.clip(shaping.invert(modelled), ordered[0], ordered[-1])
    return np.where((np.abs(z) < -ndtri(BULK)) | discrete | flat, copied, values)


def _correlated_normals(X: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    scores = ndtri(rankdata(X, axis=0) / (len(X) + 1))
    scores -= scores.mean(axis=0)
    scores /= np.maximum(scores.std(axis=0), 1e-9)
    axes, variances = principal_axes(scores, _AXES)
    loadings = axes * np.sqrt(variances)[:, None]
    own = np.sqrt(np.maximum(1 - np.square(loadings).sum(axis=0), 0))
    shared = rng.standard_normal((count, len(loadings))) @ loadings
    return shared + own * rng.standard_normal((count, X.shape[1]))
