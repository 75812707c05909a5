"""Ensembles whose members know nothing of each other."""

from collections.abc import Mapping, Sequence
from itertools import cycle, islice
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import ParameterGrid

from outvote.core.base import Contamination
from outvote.core.seeds import Seed
from outvote.core.validation import check_count
from outvote.detectors.isolation import IsolationForest
from outvote.detectors.neighbours.knn import KNN
from outvote.detectors.neighbours.lof import LOF
from outvote.ensembles.base import Ensemble
from outvote.ensembles.members import Fitted, Recipe
from outvote.ensembles.sampling import Amount, Columns, draw_columns, draw_rows
from outvote.scores import Combiner, Normaliser, make_combiner

Grid = Mapping[str, Sequence[Any]] | Sequence[Mapping[str, Sequence[Any]]]


def as_list(detectors: Any) -> list[Any]:
    """One detector or several. Some detectors are sequences themselves, so ask for `fit`."""
    return [detectors] if hasattr(detectors, "fit") else list(detectors)


class IndependentEnsemble(Ensemble):
    """Any detectors, each on its own sample of the rows, of the columns, or of both.

    Parameters
    ----------
    members : detector or sequence of detectors
        From outvote, scikit-learn or PyOD. By default an isolation forest, KNN and LOF.
    n_members : int or None
        How many to fit, going round `members`. Each copy gets its own seed.
    rows, columns : int, float or None
        A count or a share for each member to be fitted on. `columns` may be "random".
    normaliser, combiner : str or object
        See `outvote.scores`.
    oob_score : bool
        Also set `oob_scores_`: each training row's score from only the members that never saw it.
    """

    def __init__(
        self,
        members: Any = None,
        *,
        n_members: int | None = None,
        rows: Amount = None,
        columns: Columns = None,
        normaliser: str | Normaliser = "zscore",
        combiner: str | Combiner = "mean",
        oob_score: bool = False,
        contamination: Contamination = "auto",
        random_state: Seed = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.members = members
        self.n_members = n_members
        self.rows = rows
        self.columns = columns
        self.normaliser = normaliser
        self.combiner = combiner
        self.oob_score = oob_score
        self.contamination = contamination
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _create_members(self, X: np.ndarray, rng: np.random.Generator) -> list[Fitted]:
        kinds = [IsolationForest(), KNN(), LOF()] if self.members is None else as_list(self.members)
        count = len(kinds) if self.n_members is None else check_count("n_members", self.n_members)
        recipes = [
            Recipe(
                detector,
                draw_columns(self.columns, X.shape[1], rng),
                draw_rows(self.rows, len(X), rng),
            )
            for detector in islice(cycle(kinds), count)
        ]
        combiner = make_combiner(self.combiner)
        fitted = self._fit_recipes(recipes, X, self.normaliser, rng)
        if self.oob_score:
            self.oob_scores_ = _out_of_bag(fitted, combiner)
        return fitted


def _out_of_bag(fitted: list[Fitted], combiner: Combiner) -> np.ndarray:
    scores = np.column_stack([each.scores for each in fitted])
    combiner.fit(scores)
    for column, each in zip(scores.T, fitted, strict=True):
        column[slice(None) if each.rows is None else each.rows] = np.nan
    if np.isnan(scores).all(axis=1).any():
        raise ValueError("every member saw some row; for oob_score, lower rows or raise n_members")
    return combiner.combine(scores)


class HyperEnsemble(Ensemble):
    """One detector at every point of a grid, so that no one point has to be chosen.

    Parameters
    ----------
    detector : detector
        By default LOF.
    grid : dict of lists, or a list of such dicts
        As for scikit-learn's `ParameterGrid`. For the default detector, 10 to 50 neighbours.

    Attributes
    ----------
    configs_ : list of dict
        The parameters of each member.
    """

    def __init__(
        self,
        detector: Any = None,
        grid: Grid | None = None,
        *,
        normaliser: str | Normaliser = "zscore",
        combiner: str | Combiner = "mean",
        contamination: Contamination = "auto",
        random_state: Seed = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.detector = detector
        self.grid = grid
        self.normaliser = normaliser
        self.combiner = combiner
        self.contamination = contamination
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _create_members(self, X: np.ndarray, rng: np.random.Generator) -> list[Fitted]:
        if self.grid is None and self.detector is not None:
            raise ValueError(f"give a grid of parameters for {self.detector!r}")
        detector = LOF() if self.detector is None else self.detector
        grid = {"n_neighbors": [10, 20, 30, 40, 50]} if self.grid is None else self.grid
        self.configs_ = list(ParameterGrid(grid))
        recipes = [Recipe(clone(detector).set_params(**config)) for config in self.configs_]
        return self._fit_recipes(recipes, X, self.normaliser, rng)
