"""ROBOD: Ding, Zhao and Akoglu, "Hyperparameter Sensitivity in Deep Outlier Detection", 2022."""

import math
from collections.abc import Sequence
from itertools import product
from typing import Any, Literal

import numpy as np
from sklearn.utils.validation import check_is_fitted

from outvote.core.base import BaseDetector, Contamination
from outvote.core.checks import check_choice, check_count, check_each, check_number
from outvote.core.limits import refuse_excess
from outvote.core.parallel import map_rows, parallel_map, rows_per_task
from outvote.core.progress import progress
from outvote.core.seeds import Seed, draw_seeds, generator
from outvote.features.scaling import Scaling
from outvote.neural.budget import AUTO_BUDGET, Plan, plan_training
from outvote.neural.engine import cpu
from outvote.neural.engine.training import Batches, Setting, train

DECAYS = (1.5, 1.75, 2.0, 2.25, 2.5, 2.75, 3.0, 3.25)


class ROBOD(BaseDetector):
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
        The share of the rows that each member trains on. Batches shrink by the same share, which
        keeps the number of steps.
    budget : "auto", float or None
        The most multiplications to spend on forward passes in training. None sets no limit.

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
        """Each column's share of each row's error. A row's shares sum to 1."""
        check_is_fitted(self)
        errors = self._map_rows(
            lambda rows: cpu.reconstruct(self.shape_, self.networks_, rows)[1],
            self._prepare(X, fitting=False),
        )
        return errors / np.maximum(errors.sum(axis=1, keepdims=True), np.finfo(float).tiny)

    def _fit(self, X: np.ndarray) -> np.ndarray | None:
        rng, settings = generator(self.random_state), self._settings()
        share = 1.0 if self.subsample is None else self.subsample
        share = check_number("subsample", share, 0, 1, "(]")
        plan = self._plan(max(1, int(share * len(X))), X.shape[1], share, len(settings))
        size = 4 * plan.shape.size * len(settings) * (2 * len(plan.steps) + 2)
        refuse_excess(f"ROBOD on {X.shape[1]:,} columns", 'use budget="auto"', size=size)
        self.scaling_, self.shape_, self.steps_ = Scaling.min_max(X), plan.shape, plan.steps
        vars(self).pop("oob_scores_", None)
        if share == 1:
            self._train(X, plan, settings, [np.arange(len(X))[None]] * len(settings), rng)
            return None
        seen = _member_samples(len(X), share, len(settings) * plan.shape.members, rng)
        seen = seen.reshape(len(settings), plan.shape.members, len(X))
        rows = [np.nonzero(run)[1].astype(np.int32).reshape(len(run), -1) for run in seen]
        self._train(X, plan, settings, rows, rng)
        scores, self.oob_scores_ = self._scores_with_oob(X, seen)
        return scores

    def _settings(self) -> list[Setting]:
        grid = product(
            check_each("learning_rate", self.learning_rate, check_number, 0, 1, "(]"),
            check_each("dropout", self.dropout, check_number, 0, 1),
            check_each("weight_decay", self.weight_decay, check_number),
        )
        return [Setting(*values) for values in grid]

    def _plan(self, rows: int, columns: int, share: float, runs: int) -> Plan:
        budget = AUTO_BUDGET if self.budget == "auto" else self.budget
        check_choice("device", self.device, ("auto", "cpu"))
        return plan_training(
            rows,
            columns,
            decays=check_each("decays", self.decays, check_number, 1),
            depth=check_count("depth", self.depth),
            epochs=check_each("epochs", self.epochs, check_count),
            batch_size=math.ceil(share * check_count("batch_size", self.batch_size)),
            runs=runs,
            budget=None if budget is None else check_number("budget", budget, ends="()"),
        )

    def _train(
        self,
        X: np.ndarray,
        plan: Plan,
        settings: list[Setting],
        rows: list[np.ndarray],
        rng: np.random.Generator,
    ) -> None:
        """One run for each setting. A network of fewer epochs is a snapshot along the way."""
        scaled, seeds = self.scaling_.apply(X), draw_seeds(rng, len(settings))

        def run(index: int) -> np.ndarray:
            rng = generator(seeds[index])
            start = plan.shape.initial_parameters(rng)[None]
            batches = [Batches(rows[index], plan.batch_size, rng)]
            step = cpu.CpuStep(plan.shape, start, [settings[index]], rng)
            step.set_data(scaled)
            stretches = np.diff([0, *plan.steps]).tolist()
            return np.concatenate([train(step, plan.shape, batches, n, advance) for n in stretches])

        with progress("Training ROBOD", len(settings) * plan.steps[-1]) as advance:
            self.networks_ = np.concatenate(parallel_map(run, range(len(settings)), self.n_jobs))

    def _score(self, X: np.ndarray) -> np.ndarray:
        return self._map_rows(lambda rows: _mean_of_members(self._errors(rows)), X)

    def _scores_with_oob(self, X: np.ndarray, seen: np.ndarray) -> np.ndarray:
        def both(rows: np.ndarray) -> np.ndarray:
            errors = self._errors(self.scaling_.apply(X[rows]))
            unseen = ~seen[..., rows].repeat(len(self.steps_), axis=0)
            return np.c_[_mean_of_members(errors), errors.mean(axis=(0, 1), where=unseen)]

        return map_rows(both, np.arange(len(X)), self._task_rows(), self.n_jobs).T.copy()

    def _errors(self, scaled: np.ndarray) -> np.ndarray:
        return cpu.member_errors(self.shape_, self.networks_, scaled)

    def _task_rows(self) -> int:
        # Each task folds the weights again, which pays only over a few hundred rows.
        return max(192, rows_per_task(len(self.networks_) * self.shape_.products))

    def _map_rows(self, function: Any, X: np.ndarray) -> np.ndarray:
        def run(rows: np.ndarray) -> np.ndarray:
            result = function(self.scaling_.apply(rows))
            advance(len(rows))
            return result

        with progress("Scoring with ROBOD", len(X)) as advance:
            return map_rows(run, X, self._task_rows(), self.n_jobs)


def _mean_of_members(errors: np.ndarray) -> np.ndarray:
    # NumPy sums a contiguous last axis in one order, however many rows there are.
    return np.ascontiguousarray(errors.reshape(-1, errors.shape[-1]).T).mean(axis=1)


def _member_samples(n_rows: int, share: float, count: int, rng: np.random.Generator) -> np.ndarray:
    """For each member, a mask of its rows. Every row is left out by some member.

    Members take turns to leave out the next stretch of one shuffled order, until it is used up.
    """
    left_out = n_rows - max(1, int(share * n_rows))
    if left_out * count < n_rows:
        raise ValueError(
            f"subsample={share} of n_samples={n_rows} leaves some rows in all {count} members; "
            "lower it, or use None"
        )
    seen, turns = np.ones((count, n_rows), bool), math.ceil(n_rows / left_out)
    for member in range(count):
        if member % turns == 0:
            order = rng.permutation(n_rows)
        start = member % turns * left_out
        seen[member, order.take(np.arange(start, start + left_out), mode="wrap")] = False
    return seen
