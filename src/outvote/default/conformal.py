"""Split conformal p-values: a model of half of the clean rows ranks a new row among the rest."""

from collections.abc import Callable

import numpy as np

from outvote.default.fitting import SAMPLE_ROWS
from outvote.default.model import Model, Rows, in_parts

Calibration = tuple[Model, np.ndarray]  # and its scores of the held-out rows, ascending
_MOST_HELD_OUT = 50_000


def calibrate(
    rows: Rows,
    fit: Callable[[Rows], tuple[Model, np.ndarray]],
    rng: np.random.Generator,
    n_jobs: int | None,
) -> Calibration:
    order, half = rng.permutation(len(rows)), min(len(rows) // 2, SAMPLE_ROWS)
    model, _ = fit(rows[order[:half]])
    held_out = model.read(rows[order[half:][:_MOST_HELD_OUT]])
    return model, np.sort(np.concatenate(in_parts(model.score, held_out, n_jobs)))


def p_values(calibration: Calibration, rows: Rows, n_jobs: int | None) -> np.ndarray:
    model, held_out = calibration
    scores = np.concatenate(in_parts(model.score, rows, n_jobs))
    return (1 + len(held_out) - held_out.searchsorted(scores)) / (1 + len(held_out))
