"""ROBOD: Ding, Zhao and Akoglu, "Hyperparameter Sensitivity in Deep Outlier Detection", 2022."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import product
from typing import Any, Literal

import numpy as np
from sklearn.utils.validation import check_is_fitted

from outvote.core.base import Contamination
from outvote.core.limits import refuse_excess
from outvote.core.parallel import map_rows, rows_per_task
from outvote.core.progress import progress
from outvote.core.seeds import Seed, draw_seeds, generator
from outvote.core.validation import check_count, check_each, check_number
from outvote.neural import draws
from outvote.neural.base import NeuralDetector
from outvote.neural.budget import AUTO_BUDGET, SMALL_BATCH, Plan, plan_training
from outvote.neural.engine import cpu
from outvote.neural.engine.architecture import Architecture
from outvote.neural.engine.runs import Run, train_runs
from outvote.neural.engine.training import Setting
from outvote.neural.projection import Projection

DECAYS = (1.5, 1.75, 2.0, 2.25, 2.5, 2.75, 3.0, 3.25)


class ROBOD(NeuralDetector):
    """The mean reconstruction error of autoencoders over a grid of hyperparameters.

    One network holds an autoencoder for each width and depth. There is a network for each
    combination of `epochs`, `learning_rate`, `dropout` and `weight_decay`, which each take one
    value or several. The defaults are the paper's 16 networks of 48 autoencoders.

    Parameters
    ----------
    decays : sequence of float
        One member for each: its width at level i is `columns / decay**i`.
    depth : int
        Each member holds autoencoders of 1 to `depth` encoder layers.
    subsample : float or None
        The share of the rows that each member trains on. Batches shrink by the same share, down
        to 64 rows, which keeps up the number of steps.
    budget : "auto", float or None
        The most multiplications to spend on forward passes in training. None sets no limit.
    device : str
        Where to train: "cpu", "cuda", or "auto" for CUDA when the job is large enough to gain.
        Scoring is always on the CPU, so a model scores alike wherever it is loaded.

    Attributes
    ----------
    oob_scores_ : ndarray of shape (n_rows,)
        With `subsample`, each training row's error under only the members that never saw it.
    steps_ : list of int
        The number of Adam steps that each value of `epochs` came to.
    """

    def __init__(
        self,
        epochs: int | Sequence[int] = (250, 500),
        *,
        learning_rate: float | Sequence[float] = (1e-3, 1e-4),
        dropout: float | Sequence[float] = (0.0, 0.2),
        weight_decay: float | Sequence[float] = (0.0, 1e-5),
        decays: Sequence[float] = DECAYS,
        depth: int = 6,
        batch_size: int = 300,
        subsample: float | None = None,
        budget: float | Literal["auto"] | None = "auto",
        device: str = "auto",
        contamination: Contamination = "auto",
        random_state: Seed = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.epochs = epochs
        self.learning_rate = learning_rate
        self.dropout = dropout
        self.weight_decay = weight_decay
        self.decays = decays
        self.depth = depth
        self.batch_size = batch_size
        self.subsample = subsample
        self.budget = budget
        self.device = device
        self.contamination = contamination
        self.random_state = random_state
        self.n_jobs = n_jobs

    def column_shares(self, X: Any) -> np.ndarray:
        """Each column's share of each row's error, or each pixel's. A row's shares sum to 1.

        Behind a projection, the error is that of the autoencoders' mean output.
        """

        def shares(rows: np.ndarray) -> np.ndarray:
            inputs = self._inputs(rows)[0]
            outputs, errors = np.mean([cpu.reconstruct(*s, inputs) for s in self._stacks()], axis=0)
            if self.projection_:
                errors = (rows - self.projection_.restore(outputs)) ** 2
            return errors / np.maximum(errors.sum(axis=1, keepdims=True), np.finfo(float).tiny)

        check_is_fitted(self)
        return self._map_rows(shares, self._prepare(X, fitting=False)).reshape(np.shape(X))

    def _split(self, shape: Architecture) -> list[Architecture]:
        """The networks that hold the autoencoders of all widths and depths."""
        return [shape]

    def _loss_weight(self) -> float:
        return 1.0

    def _fit(self, X: np.ndarray) -> np.ndarray | None:
        rng, settings = generator(self.random_state), self._settings()
        share = 1.0 if self.subsample is None else self.subsample
        share = check_number("subsample", share, 0, 1, "(]")
        plan = self._plan(max(1, int(share * len(X))), X.shape[1], share, len(settings))
        self.shapes_, self.steps_ = self._split(plan.shape), plan.steps
        grid = list(product(self.shapes_, map(plan.adapt, settings)))
        size = sum(4 * shape.size * (2 * len(plan.steps) + 2) for shape, _ in grid)
        refuse_excess(f"ROBOD on {X.shape[1]:,} columns", 'use budget="auto"', size=size)

        seen, rows = None, [np.arange(len(X))[None]] * len(grid)
        if share < 1:
            seen = draws.member_samples(len(X), share, (len(grid), self.shapes_[0].members), rng)
            rows = [np.nonzero(run)[1].reshape(len(run), -1) for run in seen]
        self.projection_ = Projection.fit(X, plan.shape.columns) if plan.is_projected else None
        inputs = map_rows(lambda rows: self._inputs(rows)[0], X, 4096, self.n_jobs)
        means = X.mean(axis=0) if plan.haste > 1 else None  # no steps to spare for learning them
        starts = [
            p for shape in self.shapes_ for p in draws.starts(shape, len(settings), means, rng)
        ]
        parts = zip(grid, rows, starts, draw_seeds(rng, len(grid)), strict=True)
        runs = [Run(*point, own, start, seed) for point, own, start, seed in parts]
        self.networks_ = train_runs(
            inputs, runs, plan.batch_size, plan.steps, self.device, self.n_jobs
        )
        if seen is None:
            return None
        scores, self.oob_scores_ = self._scores_with_oob(X, seen)
        return scores

    def _settings(self) -> list[Setting]:
        grid = product(
            check_each("learning_rate", self.learning_rate, check_number, 0, 1, "(]"),
            check_each("dropout", self.dropout, check_number, 0, 1),
            check_each("weight_decay", self.weight_decay, check_number),
        )
        return [Setting(*values, self._loss_weight()) for values in grid]

    def _plan(self, rows: int, columns: int, share: float, runs: int) -> Plan:
        budget = AUTO_BUDGET if self.budget == "auto" else self.budget
        batch_size = check_count("batch_size", self.batch_size)
        return plan_training(
            rows,
            columns,
            decays=check_each("decays", self.decays, check_number, 1),
            depth=check_count("depth", self.depth),
            epochs=check_each("epochs", self.epochs, check_count),
            batch_size=max(math.ceil(share * batch_size), min(batch_size, SMALL_BATCH)),
            runs=runs,
            budget=None if budget is None else check_number("budget", budget, ends="()"),
        )

    def _score(self, X: np.ndarray) -> np.ndarray:
        return self._map_rows(lambda rows: self._errors(rows).mean(axis=1), X)

    def _scores_with_oob(self, X: np.ndarray, seen: np.ndarray) -> np.ndarray:
        def both(rows: np.ndarray) -> np.ndarray:
            errors = self._errors(X[rows])
            unseen = ~seen[..., rows].repeat(len(self.steps_), axis=0).reshape(-1, len(rows)).T
            return np.c_[errors.mean(axis=1), errors.mean(axis=1, where=unseen)]

        return self._map_rows(both, np.arange(len(X))).T.copy()

    def _stacks(self) -> list[tuple[Architecture, np.ndarray]]:
        return list(zip(self.shapes_, self.networks_, strict=True))

    def _errors(self, X: np.ndarray) -> np.ndarray:
        """Laid out (row, member of a network), so that any batch is summed in the same order."""
        inputs, unit, rest = self._inputs(X)
        errors = [
            cpu.member_errors(*each, inputs, self.n_jobs).reshape(-1, len(X))
            for each in self._stacks()
        ]
        exact = unit**2 * np.concatenate(errors) + rest
        return np.ascontiguousarray(exact.T) * self._loss_weight()

    def _inputs(self, X: np.ndarray) -> tuple[np.ndarray, float, np.ndarray | float]:
        """What the networks rebuild, its unit, and the squared error of what they never see."""
        if self.projection_ is None:
            return X, 1.0, 0.0
        coordinates, rest = self.projection_.split(X)
        return coordinates, self.projection_.unit, rest

    def _map_rows(self, function: Callable[[np.ndarray], np.ndarray], X: np.ndarray) -> np.ndarray:
        def run(rows: np.ndarray) -> np.ndarray:
            result = function(rows)
            advance(len(rows))
            return result

        work = sum(len(networks) * shape.products for shape, networks in self._stacks())
        size = max(512, rows_per_task(work))  # each task folds the weights again
        with progress("Scoring with ROBOD", len(X)) as advance:
            return map_rows(run, X, size, self.n_jobs)


class IndependentROBOD(ROBOD):
    """The naive hyper-ensemble: ROBOD's grid, with each autoencoder a `VanillaAE` of its own.

    A `budget` buys the same steps as ROBOD's, at about twice the work.
    """

    def _split(self, shape: Architecture) -> list[Architecture]:
        parts = product(shape.widths, shape.bottlenecks)
        return [
            replace(shape, widths=widths[None, : depth + 1].copy(), nested=False)
            for widths, depth in parts
        ]

    def _loss_weight(self) -> float:
        return 1 / self.n_features_in_
