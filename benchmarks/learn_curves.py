"""Learns how the votes of the rows' ensemble are combined, and judges that on tables left out.

Each member has a slope, which is set here, and a rising bend, which is fitted: the least squares
of the labels within each table. `--write` replaces the library's `curves.json`.
"""

import argparse
import json
from importlib.resources import files
from typing import NamedTuple

import numpy as np
from common import corpus, header, row, suite
from scipy.optimize import nnls
from sklearn.metrics import average_precision_score, roc_auc_score

from outvote.checks.rows.learnt import fit_ensemble
from outvote.core.parallel import parallel_map
from outvote.core.seeds import generator
from outvote.operators.curves import Curves
from outvote.operators.ensemble import NAMES
from outvote.operators.graph import Rows, feature

SLOPES = {
    "local density": 2.5,
    "distance to samples": 2,
    "covariance": 3,
    "covariance, in logarithms": 2,
    "covariance, in ranks": 1,
    "distance to the core": 3,
    "distance to the core, in ranks": 2,
    "neighbours' vote": 6,
    "direction": 4,
}
KNOTS = np.array([-1.5, -0.5, 0, 0.4, 0.8, 1.5, 3, 6])
SMOOTHING, BEND_WEIGHT = 0.03, 3.0
OUTLIERS = 0.3  # their share of each table's weight
SUITE_WEIGHTS = {"adbench": 3}  # the one suite whose labels were not mined
FOLDS = 10


class Table(NamedTuple):
    suite: str
    votes: np.ndarray
    labels: np.ndarray
    gram: np.ndarray
    moments: np.ndarray


def prepare(job):
    """A bend is a sum of ramps, one between each two knots."""
    name, X, y = job
    votes = fit_ensemble(X, feature(0), 0, 0, Rows([X], {}).__getitem__, generator(1))[1]
    ramps = ((votes[..., None] - KNOTS[:-1]) / np.diff(KNOTS)).clip(0, 1).reshape(len(X), -1)
    weights = np.where(y, OUTLIERS / y.sum(), (1 - OUTLIERS) / (1 - y).sum())
    ramps -= weights @ ramps
    return Table(name, votes, y, (ramps.T * weights) @ ramps, (weights * y) @ ramps)


def learn(tables, without=None, bend_weight=BEND_WEIGHT):
    weights = [SUITE_WEIGHTS.get(each.suite, 1) for each in tables]
    gram = np.average([each.gram for each in tables], axis=0, weights=weights)
    moments = np.average([each.moments for each in tables], axis=0, weights=weights)
    barred = np.repeat([name == without for name in NAMES], len(KNOTS) - 1)
    root = np.linalg.cholesky(gram + np.diag(np.where(barred, 1e9, SMOOTHING)))
    rises = nnls(root.T, np.linalg.solve(root, moments))[0].reshape(len(NAMES), -1)
    bends = bend_weight * np.c_[np.zeros(len(NAMES)), rises.cumsum(axis=1)]
    slopes = np.array([SLOPES.get(name, 0.0) * (name != without) for name in NAMES], float)
    slopes /= slopes.sum()
    # The cut-off counts in the deviations of a mean of z-scores.
    curves = Curves(slopes, KNOTS, bends, 0)
    unit = np.median([curves.apply(t.votes).std() / (t.votes @ slopes).std() for t in tables])
    return Curves(slopes / unit, KNOTS, bends / unit, 0)


def left_out(tables, **options):
    folds = np.random.default_rng(0).permutation(len(tables)) % FOLDS
    learnt = [
        learn([each for each, own in zip(tables, folds, strict=True) if own != fold], **options)
        for fold in range(FOLDS)
    ]
    return [learnt[fold] for fold in folds]


def report(title, tables, curves):
    found = {}
    for table, own in zip(tables, curves, strict=True):
        scores = own.apply(table.votes)
        both = [
            measure(table.labels, scores) for measure in (roc_auc_score, average_precision_score)
        ]
        found.setdefault(table.suite, []).append(both)
    row(title, *("{:.1f} / {:.1f}".format(*100 * np.mean(own, axis=0)) for own in found.values()))


def write(curves):
    members = ",\n".join(
        f"  {json.dumps(name)}: {json.dumps({'slope': round(slope, 4), 'bend': bend})}"
        for name, slope, bend in zip(
            NAMES, curves.slopes, curves.bends.round(4).tolist(), strict=True
        )
    )
    text = f'{{"knots": {KNOTS.tolist()}, "members": {{\n{members}\n}}}}\n'
    files("outvote.checks.rows").joinpath("curves.json").write_text(text)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--write", action="store_true")
    parser.add_argument("--members", action="store_true", help="also do without each in turn")
    options = parser.parse_args()
    jobs = [(name, *each) for name in ("adbench", "oddbench") for each in suite(name).values()]
    tables = parallel_map(prepare, [*jobs, *corpus()], None)
    header("AUROC / AP", *dict.fromkeys(each.suite for each in tables))
    report("Slopes alone", tables, [learn(tables, bend_weight=0)] * len(tables))
    report("Bends learnt from other tables", tables, left_out(tables))
    report("Bends learnt from all", tables, [learn(tables)] * len(tables))
    for name in NAMES if options.members else ():
        report(f"Without {name}", tables, left_out(tables, without=name))
    if options.write:
        write(learn(tables))
