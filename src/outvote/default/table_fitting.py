"""Fitting a `TableModel`: the checks of its cells, and the detector of its rows."""

from functools import partial
from typing import Any

import numpy as np

from outvote.checks.batches.profile import Profile
from outvote.checks.cells.fitting import fit_cells
from outvote.checks.cells.model import CellModel
from outvote.checks.cells.training import Training
from outvote.checks.cells.weights import FLOOR
from outvote.checks.rows.design import Design
from outvote.checks.rows.learnt import fit_ensemble
from outvote.checks.rows.limit import ensemble_limit
from outvote.checks.rows.prose import fit_prose
from outvote.checks.rows.staged import StagedEnsemble
from outvote.core.faults import reporting_bugs
from outvote.core.parallel import map_rows
from outvote.core.seeds import draw_seeds
from outvote.default.cutoff import Cutoff
from outvote.default.model import Choices
from outvote.default.table_model import TableModel
from outvote.ensembles.members import fit_and_score, prepare_copy
from outvote.operators.ensemble import RowVotes, blend, detector_votes
from outvote.operators.graph import Rows, call, feature
from outvote.operators.matrices import Mapped
from outvote.stats.tails import rarely_reached
from outvote.transforms.scaling import Scaling, fenced

_blend = partial(blend, slope=8.0, row_weight=1.6, step=1.0, cell_weight=0.2, growth=0.05)


def fit_default(
    training: Training, sample: Rows, total: int, choices: Choices, rng: np.random.Generator
) -> tuple[TableModel, np.ndarray]:
    """The model, and its scores of the sample, which was drawn from `total` rows."""
    cells, of_row, seen = fit_cells(training, sample, choices.clean)
    design = Design.choose(training, cells.checks, in_groups=True)
    faults, worst, worst_seen = map(_as_ratio, (cells.log_odds, of_row, seen))
    ensemble = RowVotes([], None, call("zeros", feature(0)), call("stack", worst))
    votes, cutoff = np.zeros(len(sample)), Cutoff(0.0, 1.0)
    if design.node is not None:
        with reporting_bugs("ensemble"):
            ensemble, votes = _fit_ensemble(design, sample, choices, rng)
            limit = (
                rarely_reached(votes)
                if choices.clean
                else _limit(ensemble, design, sample, votes, worst_seen <= 1, total)
            )
        cutoff = Cutoff.fit(votes, limit)
    row_score, profile = (
        cutoff.apply(ensemble.score),
        Profile.fit(training.schema.features, sample, cells),
    )
    with reporting_bugs("prose"):
        prose = fit_prose(training, sample, design.node is None, choices.clean)
    oddest, seen = row_score, cutoff.apply(votes)
    if prose:
        of_text = call("greatest", *prose.values())
        is_alone = design.node is None
        oddest = of_text if is_alone else np.maximum(row_score, of_text)
        seen = sample[of_text] if is_alone else np.maximum(seen, sample[of_text])
    judges = design.features, ensemble.names, ensemble.votes, worst, ensemble.places, faults
    model = TableModel(
        training.schema, cells, profile, _blend(oddest, worst), row_score, *judges, prose=prose
    )
    return model, _blend(seen, worst_seen)


def fit_method(
    training: Training, sample: Rows, rows: Rows, choices: Choices, seed: int
) -> tuple[TableModel, np.ndarray]:
    """A chosen method on standardised numbers and flags, and its scores of all `rows`."""
    cells = fit_cells(training, sample, choices.clean).model
    design = Design.choose(training, cells.checks, in_groups=False)
    if design.node is None:
        raise ValueError("the method needs a column of numbers or of categories")
    scaling = _standardise(X := rows[design.node], len(design.numbers))
    method = prepare_copy(choices.method, seed, choices.n_jobs)
    scores = fit_and_score(method, scaling.apply(X, np.float64))
    profile = Profile.fit(training.schema.features, sample, cells)
    return method_model(
        training, cells, profile, design, Mapped(scaling)(design.node), method
    ), scores


def method_model(
    training: Training,
    cells: CellModel,
    profile: Profile | None,
    design: Design,
    X: Any,
    method: Any,
) -> TableModel:
    """For a fitted method that takes the node X. The checks of cells only supply reasons."""
    names, votes, score, _ = detector_votes(method, X)
    judges = design.features, names, votes, None, X, _as_ratio(cells.log_odds)
    return TableModel(training.schema, cells, profile, score, score, *judges, method)


def _as_ratio(log_odds: Any) -> Any:
    """0 for a cell that is not suspected, and 1 at even odds."""
    return 1 - log_odds / FLOOR


def _fit_ensemble(
    design: Design, sample: Rows, choices: Choices, rng: np.random.Generator
) -> tuple[RowVotes, np.ndarray]:
    """The ensemble, and its scores of the sample."""
    X, flags = sample[design.node], (design.n_flags, len(design.flags))
    if choices.clean or not design.numbers:
        staged = StagedEnsemble("clean table", *flags, draw_seeds(rng, 1)[0], choices.n_jobs).fit(X)
        return detector_votes(staged, design.node), staged.outlier_scores_

    def evaluate(node: Any) -> np.ndarray:
        size = 64 * max(4, 1000 // X.shape[1])  # the views of so many rows stay in the cache
        return map_rows(
            lambda part: sample.assuming(design.node, part)[node], X, size, choices.n_jobs
        )

    ensemble, z_scores = fit_ensemble(X, design.node, *flags, evaluate, rng)
    return ensemble, sample.assuming(ensemble.votes, z_scores)[ensemble.score]


def _limit(
    ensemble: RowVotes,
    design: Design,
    sample: Rows,
    votes: np.ndarray,
    passed: np.ndarray,
    total: int,
) -> float:
    def of(node: Any, X: np.ndarray) -> np.ndarray:
        return sample.assuming(design.node, X)[node]

    judges = partial(of, ensemble.score), partial(of, ensemble.places)
    return ensemble_limit(sample[design.node], votes, passed, design.groups(sample), total, *judges)


def _standardise(X: np.ndarray, numbers: int) -> Scaling:
    """Flags stay 0 or 1: standardised, a rare level would outweigh every number."""
    scaling = Scaling.standard(np.c_[fenced(X[:, :numbers]), X[:, numbers:]])
    is_flag = np.arange(X.shape[1]) >= numbers
    return Scaling(np.where(is_flag, 0, scaling.centre), np.where(is_flag, 1, scaling.spread))
