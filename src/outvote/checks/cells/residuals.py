"""The measurements of a number beside a prediction of it, whatever made the prediction."""

from typing import Any

import numpy as np

from outvote.checks.cells.check import Check, constants, named
from outvote.checks.cells.training import Numeric, Training
from outvote.operators.graph import call
from outvote.operators.position import POSITION, Distribution
from outvote.operators.regression import Prediction
from outvote.operators.transform import Transform
from outvote.stats.robust import nearest_slip
from outvote.table.kinds.number import Number

_SUSPECT = 2.5  # spreads
_FINEST = 0.3  # of a spread: smaller differences between residuals mean nothing
_DIGITS = 1e4  # residuals are rounded, so that another processor finds the same ties


def residual_check(
    slot: str,
    target: Numeric,
    given: tuple[int, ...],
    transform: Transform,
    prediction: Prediction,
    error: float,
    training: Training,
    more: dict[str, Any],
    is_dense: bool = True,
) -> Check | None:
    """`error` is the prediction's typical one, as a share of the error without it.

    `more` has further measurements: nodes, or numbers that hold for the whole column. The
    target `is_dense` unless the prediction leaves out a value that many rows share.
    """

    def standardised(values: Any) -> Any:
        return (
            np.rint((transform(values) - prediction.centre) / prediction.spread * _DIGITS) / _DIGITS
        )

    residuals, expected = standardised(target.node), transform.invert(prediction.centre)
    seen = training.evaluate(residuals)
    if len(seen := np.sort(seen[np.isfinite(seen) & ~training.is_copy])) < 4:
        return None
    power = np.log10(np.abs(target.node / expected))
    measured = {
        "residual": np.abs(residuals),
        "times_expected": power,
        "from_power_of_ten": np.abs(power - np.rint(power)),
        "if_mended": np.abs(standardised(target.node / nearest_slip(target.node, expected))),
        "steps": np.abs(target.node - expected) / target.step,
        "expected_rank": target.rank_of(expected),
    } | {name: node for name, node in more.items() if not np.isscalar(node)}
    known = {name: value for name, value in more.items() if np.isscalar(value)}
    return Check(
        "level" if slot == "group" else "relation",
        (target.feature, *given),
        np.abs(residuals) > _SUSPECT,
        [
            named(slot, POSITION, Distribution.fit(seen, _FINEST)(residuals)),
            named(slot, [*measured], call("stack", *measured.values())),
        ],
        constants(slot, error=error, suspect_share=np.mean(np.abs(seen) > _SUSPECT), **known),
        expected if isinstance(training.schema.features[target.feature], Number) else None,
        min(error * 1.15, 2.0),  # a condition in a reason has to be worth its words
        {"residual": residuals, "is_dense": is_dense},
    )
