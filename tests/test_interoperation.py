"""Inside scikit-learn, joblib and code that was written for PyOD."""

import joblib
import numpy as np
import pytest
from helpers import normal, with_far_row
from numpy.testing import assert_allclose, assert_array_equal
from pyod.models.knn import KNN as PyodKNN
from pyod.utils.data import evaluate_print, generate_data
from pyod.utils.utility import precision_n_scores, standardizer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from outvote import KNN, LOF, Detector, PyODAdapter
from outvote.cli.demo import orders


def test_a_pipeline_in_a_grid_search_on_two_processes():
    X, y = normal(300, 3), np.where(np.arange(300) % 30, 1, -1)
    X[y == -1] = 6 + 0.01 * normal(10, 3)
    grid = {"lof__n_neighbors": [2, 30]}
    search = GridSearchCV(make_pipeline(StandardScaler(), LOF()), grid, scoring="roc_auc", n_jobs=2)
    assert search.fit(X, y).best_params_ == {"lof__n_neighbors": 30}
    assert search.best_score_ == 1


def test_joblib_with_memory_mapping(tmp_path):
    table = orders(300, "2026-03", 0)
    joblib.dump(model := Detector().fit(table), tmp_path / "m")
    assert_array_equal(
        joblib.load(tmp_path / "m", mmap_mode="r").outlier_score(table), model.outlier_scores_
    )


def test_the_adapter_answers_like_pyods_own_detector():
    X, new = with_far_row(normal(199, 3)), 2 * normal(50, 3, seed=1)
    ours, theirs = PyODAdapter(KNN(5)).fit(X), PyodKNN(n_neighbors=5).fit(X)
    assert_allclose(ours.decision_scores_, theirs.decision_scores_)
    assert_array_equal(ours.labels_, theirs.labels_)
    assert_array_equal(ours.predict(new), theirs.predict(new))
    for method in ("linear", "unify"):
        assert_allclose(
            ours.predict_proba(new, method), theirs.predict_proba(new, method), atol=2e-3
        )


def test_pyods_utilities_take_the_adapters_results(capsys):
    train, test, _, truth = generate_data(n_train=400, n_test=200, random_state=1)
    scores = np.column_stack(
        [PyODAdapter(each).fit(train).decision_function(test) for each in (None, KNN())]
    )
    combined = standardizer(scores).mean(axis=1)
    evaluate_print("outvote", truth, combined)
    assert "outvote ROC:" in capsys.readouterr().out
    assert precision_n_scores(truth, combined) == pytest.approx(1, abs=0.11)
