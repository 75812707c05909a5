"""One member of an ensemble: any detector, on some rows and columns, with its normaliser."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from outvote.core.base import BaseDetector
from outvote.core.record import Record
from outvote.scores import Normaliser, make_normaliser


class MemberError(ValueError):
    """A member failed. The ensemble stops rather than vote without it."""


class Recipe(NamedTuple):
    """What to fit. None means all rows, or all columns. `target` is passed to `fit` as `y`."""

    detector: Any
    columns: np.ndarray | None = None
    rows: np.ndarray | None = None
    target: np.ndarray | None = None


@dataclass(frozen=True, eq=False)
class Member(Record):
    """A fitted detector of outvote, scikit-learn or PyOD."""

    detector: Any
    columns: np.ndarray | None
    normaliser: Normaliser

    def score(self, X: np.ndarray) -> np.ndarray:
        """Normalised scores of rows that have all of the ensemble's columns."""
        with blaming(self.detector):
            scores = raw_scores(self.detector, _take_columns(X, self.columns))
            return self.normaliser.transform(scores)


class Fitted(NamedTuple):
    member: Member
    scores: np.ndarray  # normalised, for all of the ensemble's training rows
    rows: np.ndarray | None  # those that it was fitted on


def fit_member(
    recipe: Recipe, X: np.ndarray, normaliser: str | Normaliser, seed: int, n_jobs: int | None
) -> Fitted:
    """Fit a copy of the recipe's detector, with a seed of its own."""
    scale, X = make_normaliser(normaliser), _take_columns(X, recipe.columns)
    with blaming(recipe.detector):
        detector = prepare_copy(recipe.detector, seed, n_jobs)
        detector.fit(X if recipe.rows is None else X[recipe.rows], recipe.target)
        known = recipe.rows is None and isinstance(detector, BaseDetector)
        scores = scale.fit_transform(detector.outlier_scores_ if known else raw_scores(detector, X))
    return Fitted(Member(detector, recipe.columns, scale), scores, recipe.rows)


def prepare_copy(detector: Any, seed: int, n_jobs: int | None) -> Any:
    """An unfitted copy that can score new rows, and whose parts all draw from `seed`."""
    copy = clone(detector)
    # scikit-learn's LOF scores new rows only with `novelty`.
    wanted: dict[str, Any] = {"random_state": seed, "novelty": True}
    if type(copy).__module__.startswith("outvote."):  # elsewhere None means one thread
        wanted["n_jobs"] = n_jobs
    names = copy.get_params(deep=not isinstance(copy, BaseDetector))
    changes = {name: wanted[last] for name in names if (last := name.split("__")[-1]) in wanted}
    return copy.set_params(**changes)


def raw_scores(detector: Any, X: np.ndarray) -> np.ndarray:
    """Any fitted detector's scores, with higher for odder rows."""
    if isinstance(detector, BaseDetector):
        return detector.outlier_score(X)
    if any(kind.__module__.startswith("pyod.") for kind in type(detector).__mro__):
        scores = detector.decision_function(X)
    elif hasattr(detector, "score_samples"):
        scores = -detector.score_samples(X)
    else:
        scores = -detector.decision_function(X)
    scores = np.asarray(scores, float).ravel()
    if len(scores) != len(X) or not np.isfinite(scores).all():
        raise ValueError("it did not give one finite score for each row")
    return scores


def fit_and_score(detector: Any, X: np.ndarray) -> np.ndarray:
    detector.fit(X)
    return (
        detector.outlier_scores_ if isinstance(detector, BaseDetector) else raw_scores(detector, X)
    )


def member_votes(detector: Any, X: np.ndarray) -> dict[str, np.ndarray]:
    """An ensemble's members' scores, by name. Other detectors have none."""
    if not hasattr(detector, "member_scores"):
        return {}
    if isinstance(scores := detector.member_scores(X), dict):
        return scores
    names = getattr(detector, "names_", [f"member {n + 1}" for n in range(scores.shape[1])])
    return dict(zip(names, scores.T, strict=True))


def _take_columns(X: np.ndarray, columns: np.ndarray | None) -> np.ndarray:
    return X if columns is None else X.take(columns, axis=1)


@contextmanager
def blaming(detector: Any) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise MemberError(f"member {detector!r} failed: {error}") from error
