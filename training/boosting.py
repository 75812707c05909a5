"""The trees that screen cells, from LightGBM, as the product's own `Trees`."""

from dataclasses import astuple, replace

import lightgbm
import numpy as np

from outvote.operators.trees import Trees

_DEPTH = 6
_SETTINGS = {
    "objective": "binary",
    "learning_rate": 0.4,
    "max_depth": _DEPTH,
    "num_leaves": 2**_DEPTH,
    "lambda_l2": 2,
    "max_delta_step": 3,
    "feature_fraction": 0.4,
    "max_bin": 63,
    "use_missing": False,
    "deterministic": True,
    "force_col_wise": True,
    "verbose": -1,
}
_EXITS = 6, 16, 64  # trees, after which hopeless cells are dropped
_KEPT = 0.998  # of the cells that matter, the share that gets past each exit


def fit_screen(values: np.ndarray, matters: np.ndarray, weights: np.ndarray) -> Trees:
    """Trees whose sum is the log odds that a cell `matters`, and that dismiss few which do."""
    trees = boost(values, matters, weights, _EXITS[-1])
    needed, exits = np.ascontiguousarray(values[matters]), []
    for count in _EXITS:
        early = Trees(*(each[:count] for each in astuple(trees)))
        exits.append((count, np.quantile(early.apply(needed), 1 - _KEPT)))
    return replace(trees, exits=np.array(exits))


def boost(
    values: np.ndarray, labels: np.ndarray, weights: np.ndarray, count: int, **settings
) -> Trees:
    booster = lightgbm.train(
        _SETTINGS | settings, lightgbm.Dataset(values, labels, weight=weights), count
    )
    dumped = booster.dump_model()["tree_info"]
    shape = len(dumped), 2**_DEPTH
    columns, (thresholds, leaves) = np.zeros(shape, np.uint16), np.zeros((2, *shape), np.float32)

    def fill(tree: int, place: int, node: dict) -> None:
        """A leaf above the last level stands for all that would lie below it."""
        if place >= shape[1]:
            leaves[tree, place - shape[1]] = np.float16(node["leaf_value"])
            return
        if "threshold" in node:
            nearest = np.float32(np.clip(node["threshold"], -3e38, 3e38))
            below = (
                nearest if float(nearest) <= node["threshold"] else np.nextafter(nearest, -np.inf)
            )
            columns[tree, place], thresholds[tree, place] = node["split_feature"], below
        fill(tree, 2 * place, node.get("left_child", node))
        fill(tree, 2 * place + 1, node.get("right_child", node))

    for tree, each in enumerate(dumped):
        fill(tree, 1, each["tree_structure"])
    return Trees(columns, thresholds, leaves, np.empty((0, 2)))
