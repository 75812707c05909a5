import numpy as np
import pytest
from helpers import normal
from numpy.testing import assert_allclose
from sklearn import ensemble

from outvote import IsolationForest


def test_many_trees_agree_with_scikit_learn():
    X = normal(300, 3) ** 3
    theirs = -ensemble.IsolationForest(n_estimators=1000, random_state=0).fit(X).score_samples(X)
    assert_allclose(IsolationForest(5000).fit(X).outlier_scores_, theirs, atol=0.015)


def test_three_rows_by_hand():
    # The first cut isolates 0 with chance 1/4 and 4 with chance 3/4. The middle always takes two.
    average = 2 * (np.log(2) + np.euler_gamma) - 4 / 3
    scores = IsolationForest(20_000).fit([[0], [1], [4]]).outlier_scores_
    assert_allclose(-np.log2(scores) * average, [1.75, 2, 1.25], atol=0.01)


@pytest.mark.parametrize("rows", [1, 2, 300])
def test_identical_rows_score_a_half(rows):
    assert_allclose(IsolationForest().fit(np.ones((rows, 2))).outlier_scores_, 0.5)


def test_constant_columns_waste_no_cuts():
    X = normal(100, 1)
    padded = IsolationForest(3000).fit(np.c_[np.zeros((100, 9)), X]).outlier_scores_
    assert_allclose(padded, IsolationForest(3000).fit(X).outlier_scores_, atol=0.015)
