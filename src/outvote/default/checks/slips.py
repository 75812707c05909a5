"""Values that are a power of ten off, or have the wrong sign, and noise without them."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from outvote.default.checks.groups import spread_of
from outvote.default.checks.noise import Noise
from outvote.default.checks.parts import split
from outvote.default.checks.surprise import ORDINARY, minority

SCATTER = 0.01  # of the rows: more far values that no slip explains are a heavy tail


class Residuals(NamedTuple):
    """How far values lie from what was expected of them."""

    values: np.ndarray
    expected: np.ndarray
    of: Callable[[np.ndarray, np.ndarray | slice], np.ndarray]  # other values, in the given rows
    step: float
    is_log: bool = False


def learn_noise(
    residuals: Residuals, limit: Callable[[np.ndarray], float], scatter: float = SCATTER
) -> tuple[Noise, list[float]]:
    """What is ordinary, and the factors by which whole clusters of the values are off.

    Far values are errors while they are few, or a share up to `scatter`, or explained by a slip.
    """
    values, expected, residuals_of, step, is_log = residuals
    own = residuals_of(values, slice(None))
    ordered = np.sort(own[np.isfinite(own)])
    parts = split(ordered, step)
    main = max(parts, key=lambda part: len(part.values))
    units = [
        1 if part is main else _unit(part.values, main.values, own, residuals) for part in parts
    ]
    kept = [part for part, unit in zip(parts, units, strict=True) if unit == 1]
    noise = Noise.of(kept, len(ordered), step, is_log)
    surprise, most = noise.surprise(own), max(2 * minority(len(own)), scatter * len(ordered))
    if len(far := np.flatnonzero(surprise > limit(surprise))) > most:
        slips = nearest_slip(values[far], expected[far])
        mended = noise.surprise(residuals_of(values[far] / slips, far)) < ORDINARY
        mended &= np.isclose(values[far] / slips, expected[far], 0.25, 0)
        explained = np.isin(slips, [unit for unit in units if unit != 1]) | mended
        if (~explained).sum() > most:
            noise = noise.covering(np.sort(own[far[~explained]]), len(ordered), step, is_log)
    return noise, [unit for unit in units if unit != 1]


def _unit(part: np.ndarray, main: np.ndarray, own: np.ndarray, residuals: Residuals) -> float:
    """The power of ten that makes a stretch just like the main one, or 1."""
    if part[0] == part[-1]:  # one repeated value is a standard charge
        return 1
    rows = np.flatnonzero((own >= part[0]) & (own <= part[-1]))
    values, middle = residuals.values[rows], main[len(main) // 2]
    factor = float(np.sort(nearest_slip(values, residuals.expected[rows]))[len(rows) // 2])
    centre = np.median(mended := residuals.of(values / factor, rows))
    spread = spread_of(main - middle)
    is_near = abs(centre - middle) < spread * (0.25 + 3 / np.sqrt(len(rows)))
    is_alike = spread / 2 < spread_of(mended - centre) < 2 * spread
    return factor if factor > 0 and is_near and is_alike else 1


def nearest_slip(values: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """The factor, -1 or a power of ten, that best explains each value. 1 for none."""
    with np.errstate(all="ignore"):
        ratios = values / expected
        factors = np.where(ratios < 0, -1, 10.0 ** np.round(np.log10(np.abs(ratios))))
    return np.where(np.isfinite(factors) & (factors != 0), factors, 1)


def slip_words(factor: float) -> str:
    if factor < 0:
        return "has the wrong sign"
    times = factor if factor > 1 else 1 / factor
    return f"is {times:,.0f} times too {'large' if factor > 1 else 'small'}"
