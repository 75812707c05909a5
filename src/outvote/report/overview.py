"""The charts of all rows: their scores, their map, and how far the members agree."""

from typing import Any

import numpy as np

from outvote.report.geometry import Axis, dots
from outvote.report.listing import Listing
from outvote.scanning.result import Scan
from outvote.transforms.axes import principal_axes

_TOP_SHARE = 0.05
_MOST_MEMBERS = 16


def score_chart(scan: Scan, listing: Listing) -> dict[str, Any]:
    """A histogram with logarithmic heights, so that a single row shows."""
    scores, binning = np.sort(scan.scores), listing.bins
    scores, x, cut, width = (
        scores[: scores.searchsorted(np.nan)],
        binning.x,
        binning.cut,
        binning.width,
    )
    binned = np.concatenate([*map(binning.of, np.array_split(scores, 16))])
    firsts = np.flatnonzero(np.append(True, binned[1:] > binned[:-1]))
    bins, counts = binned[firsts], np.diff(firsts, append=len(scores))
    listed = binning.of(scan.scores[listing.positions])
    y = Axis([0.6, max(counts.max(), 10)], 262, 26, "log")
    bars = [
        {
            "left": round(cut + (own - 1) * width, 1),
            "top": y(count),
            "count": count,
            "span": " to ".join(dict.fromkeys(f"{scores[at]:z.3g}" for at in (i, i + count - 1))),
            "flagged": own > 0,
            "members": np.flatnonzero(listed == own).tolist(),
        }
        for own, i, count in zip(bins.tolist(), firsts, counts.tolist(), strict=True)
    ]
    return {"x": x, "y": y, "cut": cut, "width": round(width, 1), "bars": bars}


def row_map(scan: Scan, listing: Listing) -> dict[str, Any]:
    """The sample and the flagged rows on the two principal axes of the sample."""
    sample = scan.model.coordinates(scan.typical.rows)
    oddest = scan.model.coordinates(listing.rows)
    centre = np.median(sample, axis=0)
    axes = np.zeros((2, len(centre)))
    found = principal_axes((sample - centre).clip(-4, 4), 2)[0]
    axes[: len(found)] = found
    points = (np.r_[sample, oddest] - centre) @ axes.T
    unit = 3 * float(np.median(np.abs(points).max(axis=1))) or 1
    xs = Axis(points[:, 0], 12, 508, "asinh", unit)(points[:, 0])
    ys = Axis(points[:, 1], 288, 12, "asinh", unit)(points[:, 1])
    usual = np.flatnonzero(scan.scores[scan.typical.positions] <= scan.model.threshold_)
    odd = [(at, xs[len(sample) + at], ys[len(sample) + at]) for at in range(listing.flagged)]
    return {"usual": dots(np.take(xs, usual), np.take(ys, usual)), "odd": odd[::-1]}


def agreement(scan: Scan, listing: Listing) -> dict[str, Any] | None:
    """A member votes for a row that it puts among the oddest twentieth of the sample."""
    sample = scan.model.member_scores(scan.typical.rows)
    if len(sample) < 2:
        return None
    oddest = scan.model.member_scores(listing.rows)
    votes = np.array([oddest[name] > np.quantile(sample[name], 1 - _TOP_SHARE) for name in sample])
    judged = min(listing.flagged or 10, votes.shape[1])
    shares = sorted(
        zip(sample, votes[:, :judged].mean(axis=1).tolist(), strict=True), key=lambda pair: -pair[1]
    )
    return {
        "members": shares[:_MOST_MEMBERS],
        "total": len(votes),
        "votes": votes.sum(axis=0).tolist(),
        "judged": judged,
    }
