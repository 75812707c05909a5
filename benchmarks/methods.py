"""Every classical method at its defaults: on adbench, and beside one LOF fit of scikit-learn."""

import warnings
from functools import partial

import numpy as np
from common import blobs, header, row, seconds, suite
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import LocalOutlierFactor
from sklearn.preprocessing import scale

from outvote.default.methods import METHODS
from outvote.neural.base import NeuralDetector

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    tables, X = [(scale(X), y) for X, y in suite("adbench").values()], blobs(10_000, 30)
    lof = seconds(partial(LocalOutlierFactor(n_jobs=-1).fit, X), 3)
    header("`--method`", "Mean AUROC", "All tables, s", "10,000 x 30, in LOF fits")
    for name, method in METHODS.items():
        if (model := method.build()) is not None and not isinstance(model, NeuralDetector):
            model.fit(X[:100])
            total, found = 0.0, []
            for table, y in tables:
                total += seconds(partial(model.fit, table))
                found.append(roc_auc_score(y, model.outlier_scores_))
            row(f"`{name}`", 100 * np.mean(found), total, seconds(partial(model.fit, X)) / lof)
