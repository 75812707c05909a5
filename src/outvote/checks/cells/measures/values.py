"""Where a number or a date lies in its column, and how it is written."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from outvote.checks.cells.check import EVIDENT, SILENT, Check, constants, named
from outvote.checks.cells.progress import BULK, without_progress
from outvote.checks.cells.training import Numeric, Training
from outvote.operators.graph import call
from outvote.operators.position import DIGITS, POSITION, Digits, Distribution
from outvote.operators.transform import Transform
from outvote.stats.fillers import are_fillers
from outvote.table.kinds.time import Interval

_ISOLATED = 40
_APART = 3.0  # a gap that is so many times the way to it
_EXAMINED = 2000  # values whose digits are counted


def fit(training: Training) -> list[Check]:
    def fit_column(numeric: Numeric) -> Iterator[Check]:
        read, plain = training.schema.features[numeric.feature], numeric.distribution
        low, high = plain.bulk(*BULK)
        values = without_progress(numeric, training, plain.quantile(0.5))
        if isinstance(read, Interval):
            measured = [named("interval", POSITION, plain(values))]
            yield Check(
                "extreme",
                (numeric.feature,),
                call("outside", values, low, high),
                measured,
                error=0.0,
            )
            return
        digits = Digits.fit(plain, numeric.ascending[:: 1 + len(numeric.ascending) // _EXAMINED])
        core = _core(numeric)
        inner = plain if core is numeric.ascending else Distribution.fit(core, numeric.step)
        is_outside = call("stack", call("outside", values, core[0], core[-1]))

        def placed(whole: Distribution, part: Distribution, own: Any) -> Any:
            return whole(own) if inner is plain else np.where(is_outside, whole(own), part(own))

        measured = [
            named("value", POSITION, placed(plain, inner, values)),
            named("value", DIGITS, digits(values)),
        ]
        for log in numeric.transforms[1:] if numeric.role == "quantity" else ():
            logged = _transformed(plain, log)
            part = logged if inner is plain else _transformed(inner, log)
            measured.append(named("log", POSITION, placed(logged, part, log(values))))
            ends = log.invert(np.array(logged.bulk(*BULK)))
            low, high = max(low, ends[0] - log.step / 100), min(high, ends[1] + log.step / 100)
        suspect = call("outside", values, max(low, 0.0) if plain.quantile(0.3) > 0 else low, high)
        either = _or_isolated(suspect, values, plain, low, high)
        yield Check("extreme", (numeric.feature,), either, measured, _shape_of(numeric, core))
        if numeric.role != "time" and len(fillers := plain.knots[0, are_fillers(plain.knots[0])]):
            error = np.where(suspect, EVIDENT, SILENT)
            yield Check("filler", (numeric.feature,), np.isin(values, fillers), error=error)

    return training.each(fit_column, training.numerics)


def _core(numeric: Numeric) -> np.ndarray:
    """The sorted values without any crowd that lies far apart, as fillers do.

    Such a crowd would set the quantiles by which the others are measured.
    """
    ascending, (low, high) = numeric.ascending, numeric.distribution.bulk(np.inf, _APART)
    core = ascending[ascending.searchsorted(low) : ascending.searchsorted(high, "right")]
    is_varied = len(core) > 0 and core[len(core) // 4] < core[-1 - len(core) // 4]
    return (
        core if is_varied and len(ascending) / 2 < len(core) < 0.98 * len(ascending) else ascending
    )


def _transformed(plain: Distribution, log: Transform) -> Distribution:
    step = log.step / log.stretch(log.apply(np.array([plain.quantile(0.5)]))[0])
    return Distribution(np.vstack([log.apply(plain.knots[0]), plain.knots[1:]]), step)


def _or_isolated(suspect: Any, values: Any, plain: Distribution, low: float, high: float) -> Any:
    """Between `low` and `high`, a value is suspected where hardly any other lies near it."""
    knots = plain.knots[0, (plain.knots[0] >= low) & (plain.knots[0] <= high)]
    places = np.sort(np.r_[knots, knots[1:] / 2 + knots[:-1] / 2])
    is_isolated = plain.apply(places)[:, POSITION.index("isolation")] > _ISOLATED
    if len(knots) < 2 or not is_isolated.any():
        return suspect
    return suspect | (call("interpolate", values, places, is_isolated.astype(float)) > 0.5)


def _shape_of(numeric: Numeric, ascending: np.ndarray) -> dict[str, float]:
    count = len(ascending)
    places = [0, count // 40, count // 4, count // 2, -1 - count // 4, -1 - count // 40, -1]
    _, lowest, low, middle, high, highest, _ = (ascending[places] / 2).tolist()
    negative, not_positive = ascending.searchsorted(0), ascending.searchsorted(0, "right")
    step = numeric.step / 2
    return constants(
        "value",
        filled=count,
        apart_share=1 - count / len(numeric.ascending),
        distinct=(distinct := np.count_nonzero(ascending[1:] != ascending[:-1]) + 1),
        distinct_share=distinct / count,
        decimals=numeric.decimals,
        negative_share=negative / count,
        zero_share=(not_positive - negative) / count,
        variation=(high - low) / max(abs(middle), step),
        steps=(high - low) / step,
        skew=(highest - middle + step) / (middle - lowest + step),
        inner_skew=(high - middle + step) / (middle - low + step),
        tails=(highest - lowest + step) / (high - low + step),
    )
