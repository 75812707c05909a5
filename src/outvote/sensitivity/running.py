"""Running a detector over a grid and several seeds."""

import os
import time
from pathlib import Path
from typing import Any, NamedTuple

import joblib
import numpy as np
from scipy.sparse import issparse
from sklearn.base import clone
from sklearn.model_selection import ParameterGrid

import outvote
from outvote.core.cluster import spread
from outvote.core.limits import refuse_excess
from outvote.core.progress import progress
from outvote.core.seeds import draw_seeds, generator, sample_rows
from outvote.core.sparse import dense
from outvote.core.validation import check_count
from outvote.ensembles.independent import Grid
from outvote.ensembles.members import blaming, fit_and_score, prepare_copy, raw_scores
from outvote.images.pixels import is_image_array
from outvote.scanning.checkpoints import Checkpoints, digest
from outvote.sensitivity.default_grids import default_grid
from outvote.sensitivity.results import Study


class _Data(NamedTuple):
    train: np.ndarray
    judged: np.ndarray | None  # None: the training rows


def study(
    detector: Any,
    X: Any,
    y: Any = None,
    *,
    grid: Grid | None = None,
    sample: int | None = None,
    repeats: int = 3,
    clean: bool = False,
    cache: str | os.PathLike[str] | None = None,
    random_state: int = 0,
    n_jobs: int | None = None,
) -> Study:
    """How much a detector's result on X depends on its hyperparameters.

    Parameters
    ----------
    detector : detector
        From outvote, scikit-learn or PyOD.
    X : array of numbers, or of images
    y : array or None
        1 for each outlier and 0 for each inlier. Without it, only agreement is measured.
    grid : dict of lists, or None
        By default the ROBOD paper's sensitivity grid for that method.
    sample : int or None
        Run only so many points of the grid, drawn at random.
    repeats : int
        Seeds for each point. A detector without a seed runs once.
    clean : bool
        Fit on every second inlier, and judge the other rows. Without `y` all rows count as inliers.
    cache : folder or None
        Each finished run is kept there, and is not run again.
    """
    X, rng = dense(X) if issparse(X) else np.asarray(X), generator(random_state)
    labels = None if y is None else _check_labels(y, len(X))
    points = ParameterGrid(default_grid(detector, is_image_array(X)) if grid is None else grid)
    seeded = any(name.endswith("random_state") for name in detector.get_params())
    seeds = draw_seeds(rng, check_count("repeats", repeats) if seeded else 1)
    chosen = sample_rows(
        rng, len(points), len(points) if sample is None else check_count("sample", sample)
    )
    refuse_excess(
        "The study", "sample its grid or the rows", size=24.0 * len(chosen) * len(seeds) * len(X)
    )
    configs, data = [points[index] for index in chosen], _Data(X, None)
    if clean:
        train = np.arange(len(X))[::2] if labels is None else np.flatnonzero(labels == 0)[::2]
        data = _Data(X[train], np.delete(X, train, axis=0))
        labels = None if labels is None else np.delete(labels, train)

    models = [
        prepare_copy(clone(detector).set_params(**each), seed, n_jobs)
        for each in configs
        for seed in seeds
    ]
    runs = _run_all(models, data, Checkpoints(None if cache is None else Path(cache)), n_jobs)
    table = np.reshape(runs, (len(configs), len(seeds), -1))
    name = type(detector).__name__
    return Study(
        name, configs, len(points), table[..., 2:], table[..., 0], table[..., 1], labels, clean
    )


def _check_labels(y: Any, count: int) -> np.ndarray:
    labels = np.ravel(y)
    if len(labels) != count or set(np.unique(labels)) != {0, 1}:
        raise ValueError("y must hold 1 for each outlier and 0 for each inlier, and some of each")
    return labels.astype(int)


def _run_all(
    models: list[Any], data: _Data, checkpoints: Checkpoints, n_jobs: int | None
) -> list[np.ndarray]:
    context = digest(outvote.__version__, data.train.shape, *data)
    keys = [digest(context, type(model), _parameters(model)) for model in models]
    results = {key: kept for key in keys if (kept := checkpoints.get(key)) is not None}
    waiting = [job for job in zip(keys, models, strict=True) if job[0] not in results]

    def finish(job: tuple[str, Any], result: np.ndarray) -> None:
        checkpoints.put(job[0], result)
        results[job[0]] = result
        advance(1)

    with progress("Studying", len(waiting)) as advance:
        spread(_run, data, waiting, n_jobs, finish)
    return [results[key] for key in keys]


def _parameters(model: Any) -> str:
    """Unlike a repr, this is never abridged."""
    return joblib.hash(
        {name: value for name, value in model.get_params(deep=False).items() if name != "n_jobs"}
    )


def _run(data: _Data, job: tuple[str, Any]) -> np.ndarray:
    """The final loss, the seconds taken, and then the scores."""
    model, start = clone(job[1]), time.perf_counter()
    with blaming(model):
        if data.judged is None:
            scores = fit_and_score(model, data.train)
        else:
            scores = raw_scores(model.fit(data.train), data.judged)
    return np.r_[getattr(model, "loss_", np.nan), time.perf_counter() - start, scores]
