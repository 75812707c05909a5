"""The drawing of a series around an event, with the band that was expected."""

from typing import Any

import numpy as np

from outvote.checks.evidence import Trace
from outvote.report.geometry import Axis, TimeAxis, dots

_LEFT, _RIGHT, _BOTTOM, _TOP = 56, 508, 168, 22
_LEAST_SHADE = 4  # pixels
_MOST_DOTS = 12  # a longer event is a line


def trace_chart(trace: Trace) -> dict[str, Any]:
    """What the macro in `trace.html` draws."""
    is_dated = trace.times.dtype.kind == "M"
    times = (trace.times.astype("datetime64[ms]") if is_dated else trace.times).astype(float)
    x = (TimeAxis if is_dated else Axis)(times, _LEFT, _RIGHT)
    # An edge of the band that lies far from all values would flatten them.
    least, most = np.nanmin(trace.values), np.nanmax(trace.values)
    floor = least - (most - least or np.inf) if least < 0 else max(least - (most - least), 0)
    low, high = (
        edge.clip(floor, most + (most - least or np.inf)) for edge in (trace.low, trace.high)
    )
    similar = np.full(len(times), np.nan) if trace.similar is None else trace.similar
    y = Axis(np.r_[trace.values, low, high, similar], _BOTTOM, _TOP)
    xs, ys, marked = x.exact(times), y.exact(trace.values), np.flatnonzero(trace.is_event)
    known = np.isfinite(low + high)
    # A long event may be odd as a whole, though each of its values lies within the band.
    if not ((trace.values < low) | (trace.values > high))[marked].any():
        known[:] = False
    told = ["The band is what was expected."] * bool(known.any())
    if trace.similar is not None:
        told.append(
            f"The dashed line is the most similar ordinary stretch, from {trace.similar_from}."
        )
    outline = np.r_[xs[known], xs[known][::-1]], y.exact(np.r_[high[known], low[known][::-1]])
    spread = np.ptp(xs[marked]) if len(marked) else 0
    shade = max(spread, _LEAST_SHADE)
    is_few = len(marked) <= _MOST_DOTS or np.ptp(marked) >= 2 * len(marked)
    points = dots(xs[marked].round(1), ys[marked].round(1))
    left = round(xs[marked[0]] - (shade - spread) / 2, 1) if len(marked) else None
    return {
        "x": x,
        "y": y,
        "label": trace.label,
        "band": _line(*outline) + "z" * bool(known.any()),
        "caption": " ".join(told)[:-1] or "The event is shaded",
        "similar": _line(xs, y.exact(similar)),
        "line": _line(xs, ys),
        "event": points if is_few else _line(xs, np.where(trace.is_event, ys, np.nan)),
        "event_width": 7 if is_few else 2,
        "shade": None if left is None else (left, round(shade, 1)),
    }


def _line(xs: np.ndarray, ys: np.ndarray) -> str:
    """An SVG path that breaks at NaN."""
    is_known = np.isfinite(ys)
    moves = np.where(np.r_[False, is_known[:-1]][: len(ys)], "L", "M")
    points = zip(moves[is_known], xs[is_known], ys[is_known], strict=True)
    return "".join(f"{move}{x:.1f} {y:.1f}" for move, x, y in points)
