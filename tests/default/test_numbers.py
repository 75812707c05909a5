"""Detector on arrays: its ranking, its cut-off and its p-values."""

import numpy as np
import pytest
from helpers import normal, shared_table, with_far_row
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.metrics import roc_auc_score

from outvote import KNN, LOF, Detector


def rng(seed=0):
    return np.random.default_rng(seed)


def blanked(X, share):
    return np.where(rng().random(X.shape) < share, np.nan, X)


x = normal(500, 1)
LAST_ROW_LEADS = {
    "duplicates": with_far_row(np.vstack([normal(300, 3), np.zeros((60, 3))])),
    "nearly all duplicates": with_far_row(np.vstack([normal(30, 3), np.zeros((3000, 3))])),
    "one huge cell": np.vstack([normal(300, 3), [1e300, 0, 0]]),
    "an infinite cell": np.vstack([normal(300, 3), [-np.inf, 0, 0]]),
    "an offset": with_far_row(normal(300, 20)) + 1.7e9,
    "a tiny unit": with_far_row(normal(300, 3)) * 1e-9,
    "one wide column": np.c_[with_far_row(normal(300, 3)), 1.7e9 + 1e7 * rng().random(301)],
    "a broken correlation": np.vstack([np.c_[x, x + 0.01 * normal(500, 1, 1)], [0.3, -0.3]]),
    "a broken sum": np.vstack([np.c_[normal(500, 9), normal(500, 9).sum(1)], [0] * 9 + [1]]),
    "missing cells": with_far_row(blanked(normal(300, 4), 0.1)),
    "one column": with_far_row(normal(300, 1)),
    "more columns than rows": with_far_row(normal(40, 300)),
    "a sentinel among counts": np.vstack([rng().poisson(2, (500, 4)), [2, 2, -99, 2]]),
}


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("case", LAST_ROW_LEADS)
def test_the_last_row_leads_and_is_flagged(case):
    model = Detector()
    assert model.fit_predict(LAST_ROW_LEADS[case])[-1] == -1
    assert model.outlier_scores_[-1] > model.outlier_scores_[:-1].max()


def test_one_absurd_cell_does_not_hide_the_rest_of_its_column():
    X = np.vstack([normal(500, 3), [9, 0, 0], [1e200, 0, 0]])
    assert np.argsort(Detector().fit(X).outlier_scores_)[-2:].tolist() == [500, 501]


def test_five_rows_are_ranked():
    assert Detector().fit(with_far_row(0.1 * normal(4, 3))).outlier_scores_.argmax() == 4


def test_scores_keep_growing():
    rows = np.outer([10, 1e3, 1e6, 1e12, 1e100], [1, 0, 0])
    assert (np.diff(Detector().fit(normal(300, 3)).outlier_score(rows)) > 0).all()


def test_a_constant_column_that_moves_is_flagged_but_its_rounding_is_not():
    model = Detector().fit(np.c_[normal(300, 3), np.full(300, 0.3)])
    assert model.predict([[0, 0, 0, 0.1 + 0.2], [0, 0, 0, 1e6]]).tolist() == [1, -1]


def test_common_blanks_in_related_columns_are_not_odd():
    X = blanked(normal(2000, 1) + 0.05 * normal(2000, 3, 1), 0.08)
    assert (Detector().fit_predict(X) == -1).mean() <= 0.005


n = 2000
CLEAN = {
    **{f"gaussian in {d}": normal(n, d, d) for d in (1, 2, 5, 20, 100)},
    "uniform": rng().random((n, 4)),
    "correlated": normal(n, 8) @ normal(8, 8, 1),
    "lognormal": np.exp(normal(n, 5)),
    "exponential": rng().exponential(size=(n, 5)),
    "counts": rng().poisson([0.1, 0.5, 2, 9], (n, 4)),
    "flags and numbers": np.c_[normal(n, 4), rng().random((n, 3)) < [0.05, 0.2, 0.5]],
    "three clusters": normal(n, 4) + 6 * normal(3, 4, 1)[rng().choice(3, n)],
    "a small second cluster": normal(n, 3) + 8 * (rng().random((n, 1)) < 0.2),
}


@pytest.mark.parametrize("case", CLEAN)
def test_clean_data_has_at_most_half_a_percent_flagged(case):
    assert (Detector().fit_predict(CLEAN[case]) == -1).mean() <= 0.005


@pytest.mark.parametrize("columns", [1, 2, 5, 20])
def test_a_few_far_rows_are_what_is_flagged(columns):
    flagged = Detector().fit_predict(np.r_[normal(n, columns), 10 + 0.05 * normal(20, columns)])
    assert (flagged[n:] == -1).all()
    assert (flagged[:n] == -1).mean() <= 0.005


@pytest.mark.parametrize("columns", [1, 2, 5])
def test_hundreds_of_far_rows_that_agree_are_a_minority(columns):
    flagged = Detector().fit_predict(np.r_[normal(n, columns), 10 + 0.05 * normal(200, columns)])
    assert (flagged == -1).mean() <= 0.005


def test_a_large_table_is_learnt_from_a_sample_and_scored_whole():
    X = with_far_row(normal(30_000, 3))
    model = Detector().fit(X)
    assert model.profile_.histograms[0].counts.sum() == 10_000
    assert model.outlier_scores_.argmax() == 30_000


@pytest.mark.parametrize(("name", "least"), [("cardio", 0.9), ("thyroid", 0.97), ("musk", 0.99)])
def test_real_tables(name, least):
    X, y = shared_table(f"adbench/{name}")
    assert roc_auc_score(y, Detector().fit(X).outlier_scores_) > least


def test_a_method_gets_standardised_columns_and_keeps_its_own_cut_off():
    X = with_far_row(normal(200, 3)) * [1, 1e6, 1e-6]
    model, alone = Detector(method=KNN()).fit(X), KNN().fit(stats.zscore(X))
    assert_allclose(model.outlier_scores_, alone.outlier_scores_)
    assert model.threshold_ == pytest.approx(alone.threshold_)
    assert Detector(method=LOF()).fit(X).explain([[0, 9e6, 0]])[0][0].columns == ("x1",)


def test_clean_training_rows_are_all_trusted():
    X = np.r_[normal(500, 2), 9 + 0.1 * normal(9, 2)]
    assert Detector().fit(X).predict([[9, 9]]) == -1
    assert Detector(clean=True).fit(X).predict([[9, 9], [5, 5], [0, 0]]).tolist() == [1, -1, 1]


def test_p_values_are_uniform_and_the_false_discovery_rate_holds():
    ordinary, false_shares, found = [], [], []
    for seed in range(30):
        model = Detector(clean=True, random_state=seed).fit(rng(seed).gamma(3, size=(600, 4)))
        new = rng(100 + seed).gamma(3, size=(200, 4)) + 7 * (np.arange(200) < 30)[:, None]
        flagged = model.discoveries(new, fdr=0.2)
        ordinary.append(model.p_values(new[30:]))
        false_shares.append(flagged[30:].sum() / max(flagged.sum(), 1))
        found.append(flagged[:30].mean())
    levels = np.array([0.01, 0.05, 0.2, 0.5])
    assert_allclose(
        (np.ravel(ordinary)[:, None] <= levels).mean(axis=0), levels, rtol=0.1, atol=0.004
    )
    assert np.mean(false_shares) <= 0.2
    assert np.mean(found) > 0.9


def test_p_values_need_clean_training_rows():
    with pytest.raises(ValueError, match="clean=True"):
        Detector().fit(normal(50, 2)).p_values(normal(5, 2))


def test_among_hundreds_of_related_columns_an_exact_sum_is_still_checked():
    X = normal(1500, 5) @ normal(5, 200, seed=1) + normal(1500, 200, seed=2)
    X = np.c_[X, normal(1500, 3, seed=3)]
    X = np.c_[X, X[:, -3:].sum(axis=1)]
    X[7, -1] += 1
    model = Detector().fit(X)
    assert model.outlier_scores_.argmax() == 7
    assert model.explain(X[[7]])[0][0].kind == "relation"
