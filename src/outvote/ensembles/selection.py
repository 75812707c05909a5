"""A sequential, model-centred ensemble: the cell that Aggarwal's classification leaves open."""

from typing import Any

import numpy as np

from outvote.core.base import Contamination
from outvote.core.seeds import Seed
from outvote.core.validation import check_count
from outvote.detectors.isolation import IsolationForest
from outvote.detectors.neighbours.knn import KNN
from outvote.detectors.neighbours.lof import LOF
from outvote.detectors.sampled_distance import SampledDistance
from outvote.ensembles.base import Ensemble
from outvote.ensembles.independent import as_list
from outvote.ensembles.members import Fitted, Recipe
from outvote.scores import Combiner, Normaliser


class SequentialSelection(Ensemble):
    """Chooses members one at a time, by what the chosen ones have found and missed.

    The first is the candidate that agrees best with the consensus of all candidates. Each next one
    is the candidate least like those chosen, among the ones that bring their mean closer to the
    consensus. It follows the greedy ensemble of Schubert, Wojdanowski, Zimek and Kriegel, SDM 2012.

    Parameters
    ----------
    candidates : sequence of detectors
        By default forests, sampled distances, KNN and LOF, each at several sizes.
    max_members : int
        It stops sooner if no candidate helps.

    Attributes
    ----------
    selected_ : list of int
        The chosen candidates, in order.
    """

    def __init__(
        self,
        candidates: Any = None,
        *,
        max_members: int = 5,
        normaliser: str | Normaliser = "zscore",
        combiner: str | Combiner = "mean",
        contamination: Contamination = "auto",
        random_state: Seed = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.candidates = candidates
        self.max_members = max_members
        self.normaliser = normaliser
        self.combiner = combiner
        self.contamination = contamination
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _create_members(self, X: np.ndarray, rng: np.random.Generator) -> list[Fitted]:
        most = check_count("max_members", self.max_members)
        candidates = _default_candidates() if self.candidates is None else as_list(self.candidates)
        fitted = self._fit_recipes([Recipe(each) for each in candidates], X, self.normaliser, rng)
        self.selected_ = _select(np.array([each.scores for each in fitted]), most)
        return [fitted[index] for index in self.selected_]


def _default_candidates() -> list[Any]:
    forests = [IsolationForest(max_samples=size) for size in (64, 256, 1024)]
    samples = [SampledDistance(max_samples=size) for size in (4, 16, 64)]
    return [*forests, *samples, KNN(5), KNN(50), LOF(20), LOF(50)]


def unit_profiles(scores: np.ndarray) -> np.ndarray:
    """Score vectors centred and of length 1, so that their dot products are correlations."""
    centred = scores - scores.mean(axis=-1, keepdims=True)
    length = np.linalg.norm(centred, axis=-1, keepdims=True)
    return centred / np.where(length > 0, length, 1)


def _select(scores: np.ndarray, most: int) -> list[int]:
    profiles = unit_profiles(scores)
    consensus = unit_profiles(np.median(profiles, axis=0))  # one wild candidate cannot move it
    chosen = [int(np.argmax(profiles @ consensus))]
    while len(chosen) < most:
        total = profiles[chosen].sum(axis=0)
        current = unit_profiles(total)
        helps = unit_profiles(total + profiles) @ consensus > current @ consensus + 1e-9
        helps[chosen] = False
        if not helps.any():
            break
        chosen.append(int(np.argmin(np.where(helps, profiles @ current, np.inf))))
    return chosen
