"""Ensembles over random subspaces."""

from typing import Any, Literal

import numpy as np
from scipy import stats

from outvote.core.base import Contamination
from outvote.core.seeds import Seed, draw_seeds, generator
from outvote.core.validation import check_choice, check_count
from outvote.detectors.neighbours.knn import KNN
from outvote.detectors.neighbours.lof import LOF
from outvote.ensembles.base import Ensemble
from outvote.ensembles.independent import as_list
from outvote.ensembles.members import Fitted, Recipe
from outvote.ensembles.sampling import draw_columns
from outvote.ensembles.selection import unit_profiles
from outvote.scores import Combiner, Normaliser, Vote, WeightedMean
from outvote.transforms.scaling import Scaling


def subspace_detector(given: Any) -> Any:
    """What scores each subspace: the user's detector, or else LOF."""
    return LOF(10) if given is None else given


def _bagged(detectors: list[Any], count: int, width: int, rng: np.random.Generator) -> list[Recipe]:
    kinds = rng.integers(len(detectors), size=check_count("n_members", count))
    return [Recipe(detectors[kind], draw_columns("random", width, rng)) for kind in kinds]


class FeatureBagging(Ensemble):
    """LOF on random subspaces (Lazarevic and Kumar, KDD 2005).

    Parameters
    ----------
    detector : detector
        By default `LOF(10)`.
    combiner : str or Combiner
        The paper's two rules are "sum" and the breadth-first "best_rank".
    """

    def __init__(
        self,
        detector: Any = None,
        *,
        n_members: int = 50,
        combiner: str | Combiner = "sum",
        contamination: Contamination = "auto",
        random_state: Seed = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.detector = detector
        self.n_members = n_members
        self.combiner = combiner
        self.contamination = contamination
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _create_members(self, X: np.ndarray, rng: np.random.Generator) -> list[Fitted]:
        recipes = _bagged([subspace_detector(self.detector)], self.n_members, X.shape[1], rng)
        return self._fit_recipes(recipes, X, "raw", rng)


class CalibratedBagging(Ensemble):
    """Feature bagging whose members give probabilities (Gao and Tan, ICDM 2006).

    Parameters
    ----------
    detector : detector
        By default `LOF(10)`.
    normaliser : str or Normaliser
        The paper's two calibrations are "sigmoid" and "mixture".
    combiner : str or Combiner
        "series" or "parallel" as in the paper; "max" or "mean" as in the survey.
    """

    def __init__(
        self,
        detector: Any = None,
        *,
        n_members: int = 50,
        normaliser: str | Normaliser = "sigmoid",
        combiner: str | Combiner = "series",
        contamination: Contamination = "auto",
        random_state: Seed = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.detector = detector
        self.n_members = n_members
        self.normaliser = normaliser
        self.combiner = combiner
        self.contamination = contamination
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _create_members(self, X: np.ndarray, rng: np.random.Generator) -> list[Fitted]:
        recipes = _bagged([subspace_detector(self.detector)], self.n_members, X.shape[1], rng)
        return self._fit_recipes(recipes, X, self.normaliser, rng)


class HeDES(Ensemble):
    """Different detectors on random subspaces, weighted (Nguyen, Ang and Gopalkrishnan, 2010).

    A member weighs more the better it tells uniform noise from the data, and the less it resembles
    the others. That formula is a reconstruction.

    Parameters
    ----------
    detectors : sequence of detectors
        By default LOF and the sum of distances, both over 10 neighbours.
    combiner : {"weighted", "vote"}
        The weighted mean of z-scores, or the weighted share of members with a z-score of 3.

    Attributes
    ----------
    weights_ : ndarray of shape (n_members,)
    """

    def __init__(
        self,
        detectors: Any = None,
        *,
        n_members: int = 50,
        combiner: Literal["weighted", "vote"] = "weighted",
        contamination: Contamination = "auto",
        random_state: Seed = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.detectors = detectors
        self.n_members = n_members
        self.combiner = combiner
        self.contamination = contamination
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _prepare(self, X: Any, *, fitting: bool) -> np.ndarray:
        X = super()._prepare(X, fitting=fitting)
        if fitting:
            self.scaling_ = Scaling.min_max(X)
        return self.scaling_.apply(X, np.float64)

    def _create_members(self, X: np.ndarray, rng: np.random.Generator) -> list[Fitted]:
        check_choice("combiner", self.combiner, ("weighted", "vote"))
        default = [LOF(10), KNN(10, method="sum")]
        kinds = default if self.detectors is None else as_list(self.detectors)
        return self._fit_recipes(_bagged(kinds, self.n_members, X.shape[1], rng), X, "zscore", rng)

    def _choose_combiner(self, rng: np.random.Generator) -> Combiner:
        jobs = list(enumerate(draw_seeds(rng, len(self.members_))))
        accuracy = np.array(self._each(lambda job: self._accuracy(*job), jobs, "Weighing"))
        profiles = unit_profiles(self.member_scores_.T)
        varies, likeness = profiles.any(axis=1), np.abs(profiles @ profiles.T)
        np.fill_diagonal(likeness, 0)
        novelty = 1 - likeness.sum(axis=1) / max(varies.sum() - 1, 1)
        weights = accuracy * np.maximum(novelty, 0) * varies
        self.weights_ = weights if weights.any() else np.ones(len(weights))
        return Vote(3.0, self.weights_) if self.combiner == "vote" else WeightedMean(self.weights_)

    def _accuracy(self, index: int, seed: int) -> float:
        """Twice the AUROC of uniform noise against the real rows, less one."""
        real = self.member_scores_[:, index]
        noise = generator(seed).random((max(10, len(real) // 10), self.n_features_in_))
        wins = stats.mannwhitneyu(self.members_[index].score(noise), real, method="asymptotic")
        return max(0.0, 2 * wins.statistic / (len(noise) * len(real)) - 1)

    def _auto_threshold(self) -> float:
        return 0.5 if self.combiner == "vote" else super()._auto_threshold()
