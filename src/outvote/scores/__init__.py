"""Normalisers and combiners. They see only numbers, so they serve any detector's scores."""

from collections.abc import Callable
from functools import partial

from sklearn.base import clone

from outvote.core.validation import check_choice
from outvote.scores.calibration import Mixture, Sigmoid
from outvote.scores.combiners import (
    BestRank,
    Combiner,
    DampedMean,
    HarmonicMean,
    Last,
    Maximum,
    Mean,
    Median,
    Minimum,
    Parallel,
    Product,
    PrunedMean,
    PrunedSum,
    Series,
    Sum,
    Vote,
    WeightedMean,
)
from outvote.scores.normalisers import (
    Gamma,
    Gaussian,
    Linear,
    Normaliser,
    Rank,
    Raw,
    Regularised,
    Robust,
    ZScore,
)

__all__ = [
    "COMBINERS",
    "NORMALISERS",
    "BestRank",
    "Combiner",
    "DampedMean",
    "Gamma",
    "Gaussian",
    "HarmonicMean",
    "Last",
    "Linear",
    "Maximum",
    "Mean",
    "Median",
    "Minimum",
    "Mixture",
    "Normaliser",
    "Parallel",
    "Product",
    "PrunedMean",
    "PrunedSum",
    "Rank",
    "Raw",
    "Regularised",
    "Robust",
    "Series",
    "Sigmoid",
    "Sum",
    "Vote",
    "WeightedMean",
    "ZScore",
    "make_combiner",
    "make_normaliser",
]

NORMALISERS: dict[str, Callable[[], Normaliser]] = {
    "raw": Raw,
    "rank": Rank,
    "zscore": ZScore,
    "robust": Robust,
    "linear": Linear,
    "gaussian": Gaussian,
    "gamma": Gamma,
    "sigmoid": Sigmoid,
    "mixture": Mixture,
}
COMBINERS: dict[str, Callable[[], Combiner]] = {
    "max": Maximum,
    "min": Minimum,
    "mean": Mean,
    "median": Median,
    "sum": Sum,
    "sqrt_mean": partial(DampedMean, "sqrt"),
    "log_mean": partial(DampedMean, "log"),
    "product": Product,
    "harmonic": HarmonicMean,
    "pruned_mean": PrunedMean,
    "pruned_sum": PrunedSum,
    "vote": Vote,
    "best_rank": BestRank,
    "series": Series,
    "parallel": Parallel,
    "last": Last,
}


def make_normaliser(choice: str | Normaliser) -> Normaliser:
    """A new, unfitted normaliser from a name or an example."""
    if isinstance(choice, Normaliser):
        return clone(choice)
    return NORMALISERS[check_choice("normaliser", choice, NORMALISERS)]()


def make_combiner(choice: str | Combiner) -> Combiner:
    """A new, unfitted combiner from a name or an example."""
    if isinstance(choice, Combiner):
        return clone(choice)
    return COMBINERS[check_choice("combiner", choice, COMBINERS)]()
