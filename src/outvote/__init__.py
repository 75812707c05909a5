"""Find outliers with no labels and nothing to tune, by letting many detectors vote."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

# Names load on first use, so that the command line starts without NumPy, numba or scikit-learn.
_HOMES = {
    "Detector": "auto.detector",
    "IsolationForest": "detectors.isolation",
    "KNN": "detectors.neighbours.knn",
    "LOCI": "detectors.neighbours.loci",
    "LOF": "detectors.neighbours.lof",
    "ROBOD": "neural.robod",
    "SampledDistance": "detectors.sampled_distance",
}
__all__ = list(_HOMES)

if TYPE_CHECKING:
    from outvote.neural.robod import ROBOD as ROBOD


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'outvote' has no attribute {name!r}")
    return getattr(import_module(f"outvote.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
