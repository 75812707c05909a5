"""Boosted trees from LightGBM, as the product's own `Trees`."""

import re

import lightgbm
import numpy as np

from outvote.operators.trees import Trees
from training.examples import Examples

_SETTINGS = {
    "objective": "binary",
    "min_data_in_leaf": 20,
    "min_sum_hessian_in_leaf": 0.3,
    "lambda_l2": 2,
    "max_delta_step": 3,
    "feature_fraction": 0.2,
    "max_bin": 63,
    "use_missing": False,
    "deterministic": True,
    "force_col_wise": True,
    "verbose": -1,
}
# A cell is never less likely to be wrong for having more of these.
_RISING = re.compile(
    r"(value|log|group|relation|trend|interval)"
    r"\.(deviations|past_\w+|gap|gap_deviations|to_nearest|isolation|residual)"
    r"|\w+\.(outvoted|rival_share|differs|near_value|near_unknown_word|unknown_words)"
)
_EXITS = 6, 16, 50, 150  # trees, after which hopeless cells are dropped
_KEPT = 0.997  # of the cells that end up in doubt, the share that gets past each exit


def boost(
    examples: Examples,
    names: list[str],
    rates: list[float],
    depth: int,
    start: np.ndarray | None = None,
) -> Trees:
    """A tree for each of the learning `rates`. With `start`, they add to those log odds."""
    rising = [int(bool(_RISING.fullmatch(name)) and start is None) for name in names]
    settings = {"max_depth": depth, "num_leaves": 2**depth, "monotone_constraints": rising}
    data = lightgbm.Dataset(
        examples.values, examples.is_wrong, weight=examples.weights, init_score=start
    )
    schedule = lightgbm.reset_parameter(learning_rate=rates)
    booster = lightgbm.train(_SETTINGS | settings, data, len(rates), callbacks=[schedule])
    dumped = booster.dump_model()["tree_info"]
    shape = len(dumped), 2**depth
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


def with_exits(trees: Trees, values: np.ndarray) -> Trees:
    doubtful = np.ascontiguousarray(values[trees.apply(values) > -2])
    exits = []
    for count in (each for each in _EXITS if each < len(trees.leaves)):
        early = Trees(
            trees.columns[:count], trees.thresholds[:count], trees.leaves[:count], trees.exits
        )
        exits.append((count, np.quantile(early.apply(doubtful), 1 - _KEPT)))
    return Trees(trees.columns, trees.thresholds, trees.leaves, np.array(exits).reshape(-1, 2))
