"""The ensemble of a table that may hold outliers.

`benchmarks/learn_curves.py` writes `curves.json`.
"""

import json
from collections.abc import Callable
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np

from outvote.checks.rows.staged import CATEGORY_WEIGHT, ROUNDING
from outvote.checks.rows.stages import Seen, fit_members
from outvote.core.seeds import draw_seeds
from outvote.detectors.sampled_distance import SampledDistance
from outvote.operators.curves import Curves
from outvote.operators.ensemble import DISTANCES, NAMES, RowVotes, raw_votes
from outvote.operators.graph import call
from outvote.operators.histograms import Histograms
from outvote.operators.matrices import Mapped, Scored
from outvote.transforms.axes import Narrowing
from outvote.transforms.scaling import Scaling, fenced
from outvote.transforms.views import Views, axes_wanted

_TAUGHT_ROWS, _TAUGHT_CELLS = 2048, 500_000


def fit_ensemble(
    X: np.ndarray,
    node: Any,
    n_flags: int,
    n_categories: int,
    evaluate: Callable[[Any], np.ndarray],
    rng: np.random.Generator,
) -> tuple[RowVotes, np.ndarray]:
    """Cheap members, whose z-scores are combined as learnt from many labelled tables.

    X has numbers, followed by any columns that flag categories' levels. It is what `evaluate` gives
    for `node`. The result is the ensemble, and its members' z-scores of those rows.
    """
    width = X.shape[1] - n_flags
    numbers, flags = map(np.ascontiguousarray, np.hsplit(X, [width]))
    order = rng.permutation(len(X))[: np.clip(_TAUGHT_CELLS // width, 512, _TAUGHT_ROWS)]
    taught, histograms = numbers[order], Histograms.fit(numbers)
    views = Views.fit(taught if axes_wanted(numbers) else numbers, narrow=False)
    standard = views.standard.apply(taught, np.float64)
    whole = Seen(standard, views.logs(standard), views.ranks(standard))
    narrowing = Narrowing.fit(whole.log, axes) if (axes := axes_wanted(taught)) else None
    seen = Seen(*map(narrowing.apply, whole)) if narrowing else whole
    ranged = seen.standard if narrowing else views.range.apply(taught)
    members = fit_members(seen, ranged, histograms.votes(taught, *whole[1:]), ROUNDING * width, rng)
    of_numbers = call("columns", node, np.arange(width)) if n_flags else node
    (votes, places), names, curves = (
        raw_votes(of_numbers, views, narrowing, members, histograms),
        [*NAMES],
        learnt_curves(),
    )
    if n_flags:
        of_flags = call("columns", node, np.arange(width, X.shape[1]))
        categories = SampledDistance(random_state=draw_seeds(rng, 1)[0]).fit(flags[order])
        votes, places = (
            call("stack", votes, Scored(categories)(of_flags)),
            call("stack", places, of_flags),
        )
        names, curves = (
            [*names, "categories"],
            curves.with_member(CATEGORY_WEIGHT * n_categories / width),
        )
    scaling = Scaling.standard(fenced(found := evaluate(votes)))
    z_scores = Mapped(scaling)(votes)
    return RowVotes(names, z_scores, curves(z_scores), places), scaling.apply(found, np.float64)


@cache
def learnt_curves() -> Curves:
    learnt = json.loads(files(__package__).joinpath("curves.json").read_bytes())
    slopes, bends = (
        np.array([learnt["members"][name][key] for name in NAMES]) for key in ("slope", "bend")
    )
    return Curves(slopes, np.array(learnt["knots"]), bends, len(DISTANCES))
