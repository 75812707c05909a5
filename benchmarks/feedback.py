"""The ten oddest unmarked rows are marked by their labels, ten times over."""

import numpy as np
from common import blobs, header, row, seconds, suite
from coniferest.aadforest import AADForest
from sklearn.preprocessing import scale

from outvote import Detector

ROUNDS, BATCH = 10, 10


def review(y, scores_after):
    """The outliers among the reviewed rows, in per cent of the most that there could be."""
    seen = np.empty(0, int)
    for _ in range(ROUNDS):
        order = np.argsort(-scores_after(seen), kind="stable")
        seen = np.union1d(seen, order[~np.isin(order, seen)][:BATCH])
    return 100 * y[seen].sum() / min(len(seen), y.sum())


def measure(X, y):
    model, Z = Detector().fit(X), np.ascontiguousarray(scale(X))
    forest = AADForest(random_seed=0)
    forest.fit(Z)

    def aad(rows):
        if len(rows):
            forest.fit_known(Z, Z[rows], 1 - 2 * y[rows])
        return -forest.score_samples(Z)

    def taught(rows):
        return model.with_feedback(X[rows], y[rows]).outlier_score(X)

    return [review(y, each) for each in (lambda rows: model.outlier_scores_, aad, taught)]


if __name__ == "__main__":
    header("Suite", "No feedback", "coniferest's AAD", "`with_feedback`")
    for name in ("adbench", "oddbench"):
        found = [measure(X, y) for X, y in suite(name).values() if len(y) >= 500]
        row(f"{name}, {len(found)} tables", *np.mean(found, axis=0))
    model = Detector().fit(X := blobs(10_000, 20))
    marks = X[np.argsort(-model.outlier_scores_)[:100]], np.arange(100) % 2
    learnt = model.with_feedback(*marks)
    header("Seconds to learn 100 marks", "To score 10,000 rows before", "And after")
    works = (
        lambda: model.with_feedback(*marks),
        lambda: model.outlier_score(X),
        lambda: learnt.outlier_score(X),
    )
    row(*(seconds(work, 5) for work in works))
