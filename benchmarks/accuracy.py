"""The default beside its peers on labelled tables."""

import argparse

import numpy as np
import polars as pl
from common import DATA, header, row, suite
from joblib import Parallel, delayed
from scipy.stats import rankdata
from sklearn.metrics import average_precision_score, f1_score, roc_auc_score

from outvote import Detector

SUITES = {name: suite(name) for name in ("adbench", "oddbench")}


def percent(y, scores):
    return [100 * roc_auc_score(y, scores), 100 * average_precision_score(y, scores)]


def polluted(X, y, seed):
    model = Detector(random_state=seed, n_jobs=1)
    flagged = model.fit_predict(X) == -1
    return [*percent(y, model.outlier_scores_), 100 * f1_score(y, flagged)]


def clean(X, y, seed):
    train = np.flatnonzero(y == 0)[::2]
    model = Detector(clean=True, random_state=seed, n_jobs=1).fit(X[train])
    return [*percent(np.delete(y, train), model.outlier_score(np.delete(X, train, 0))), np.nan]


def over(tables, measure, *arguments):
    return np.array(Parallel(-1)(delayed(measure)(*each, *arguments) for each in tables.values()))


def decimals(values):
    return ["" if value is None or np.isnan(value) else f"{value:.1f}" for value in values]


def beside_peers(measure):
    known = pl.read_csv(DATA / "peers.csv").filter(setting=measure.__name__)
    for name, tables in SUITES.items():
        ours = over(tables, measure, 0)
        in_order = pl.DataFrame({"name": list(tables)})
        theirs = {
            peer: in_order.join(rows, "name", "left", maintain_order="left")
            .select("auroc", "ap", "f1")
            .to_numpy()
            for (peer,), rows in known.filter(suite=name).group_by("peer", maintain_order=True)
        }
        ranks = rankdata([-each[:, 0].round(2) for each in (ours, *theirs.values())], axis=0).mean(
            axis=1
        )
        header(
            f"{name}, {measure.__name__}", "AUROC", "AP", "F1", "Mean rank", "outvote wins", "loses"
        )
        row("outvote", *decimals([*ours.mean(axis=0), ranks[0]]), "", "")
        for (peer, found), rank in zip(theirs.items(), ranks[1:], strict=True):
            lead = ours[:, 0].round(2) - found[:, 0]
            row(peer, *decimals([*found.mean(axis=0), rank]), (lead > 0).sum(), (lead < 0).sum())


def peers():
    beside_peers(polluted)
    beside_peers(clean)


def seeds():
    header("Seed", *(f"{name} {metric}" for name in SUITES for metric in ("AUROC", "AP", "F1")))
    for seed in (1, 2):
        row(
            seed,
            *(
                f"{value:.2f}"
                for each in SUITES.values()
                for value in over(each, polluted, seed).mean(axis=0)
            ),
        )


if __name__ == "__main__":
    parts = {each.__name__: each for each in (peers, seeds)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts), help=", ".join(parts))
    for part in parser.parse_args().parts:
        parts[part]()
