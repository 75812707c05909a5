"""The grid that a study runs when it is given none."""

from typing import Any

from outvote.neural.grids import MAIN_GRIDS, SENSITIVITY_GRIDS, Grid

_NEIGHBOURS = [3, 5, 10, 20, 50, 100]
_MEMBERS = [5, 10, 25, 50]
_ROBOD: Grid = {
    "depth": [4, 6, 8],
    "decays": [(1.5, 2.0, 2.5, 3.0), (1.5, 1.75, 2.0, 2.25, 2.5, 2.75, 3.0, 3.25)],
    "epochs": [(100, 200), (250, 500)],
}
_CLUSTER_RANKS: Grid = {"size_weight": [0.25, 0.5, 0.75], "combiner": ["harmonic", "sum"]}
_OTHERS: dict[str, Grid] = {
    "CalibratedBagging": {"n_members": _MEMBERS, "combiner": ["series", "parallel", "max", "mean"]},
    "FeatureBagging": {"n_members": _MEMBERS, "combiner": ["sum", "best_rank"]},
    "HeDES": {"n_members": _MEMBERS, "combiner": ["weighted", "vote"]},
    "HiCS": {"test": ["ks", "welch"], "alpha": [0.05, 0.1, 0.2], "n_members": [10, 100]},
    "HyperEnsemble": {"normaliser": ["zscore", "rank"], "combiner": ["mean", "median", "max"]},
    "IndependentEnsemble": {
        "normaliser": ["zscore", "rank"],
        "combiner": ["mean", "median", "max"],
    },
    "IndependentROBOD": _ROBOD,
    "IntrusionBootstrap": {"trim": [0.02, 0.05, 0.1, 0.2, 0.4], "rounds": [2, 4]},
    "IsolationForest": MAIN_GRIDS["IsolationForest"],
    "KNN": {"n_neighbors": _NEIGHBOURS, "method": ["largest", "mean"]},
    "LOCI": {"alpha": [0.25, 0.5, 0.75], "min_neighbors": [10, 20, 50]},
    "LOF": {"n_neighbors": _NEIGHBOURS},
    "Mahalanobis": {"ridge": [1e-4, 1e-3, 1e-2, 0.1, 1.0]},
    "MultipleProclus": _CLUSTER_RANKS | {"n_members": [10, 50]},
    "OUTRES": {"epsilon": [0.05, 0.1, 0.2, 0.4], "max_dimension": [2, 4]},
    "OutRank": _CLUSTER_RANKS,
    "PCAResidual": {"n_components": [1, 2, 4, 8, 16, 48]},
    "ROBOD": _ROBOD,
    "SampledDistance": {"n_estimators": [10, 100], "max_samples": [4, 16, 64, 256]},
    "SequentialEnsemble": {"rounds": [2, 3, 5], "keep": [0.5, 0.7, 0.9]},
    "SequentialSelection": {"max_members": [1, 3, 5, 10], "normaliser": ["zscore", "rank"]},
}


def default_grid(detector: Any, images: bool) -> Grid:
    """The paper's sensitivity grid, or a like one for a method that it did not study."""
    name = type(detector).__name__
    grid = (SENSITIVITY_GRIDS | _OTHERS).get(name)
    if grid is None or not type(detector).__module__.startswith("outvote."):
        raise ValueError(f"there is no default grid for {name}; give one")
    if name == "DeepSVDD" and not images:  # a dense network has layers where LeNet has channels
        grid = {key: values for key, values in grid.items() if key not in ("channels", "code_size")}
        return grid | {"n_layers": [1, 2, 3], "decay": [1.0, 2.0]}
    return grid
