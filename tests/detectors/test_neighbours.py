import numpy as np
import pytest
from helpers import normal, oracle_scores, oracle_table
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.neighbors import LocalOutlierFactor

from outvote import KNN, LOCI, LOF
from outvote.detectors.neighbours.index import NeighbourIndex

DISTORTIONS = [
    lambda X: X,
    lambda X: X.round(),
    lambda X: X + 1.7e12,
    lambda X: X * 1e-6 + 1e6 * (X[:, :1] > 0),
    lambda X: X * 10.0 ** np.arange(X.shape[1]).clip(0, 12),
    lambda X: X * np.where(X[:, :1] > 1.5, 1e40, 1),
]


@given(
    st.integers(1, 700),
    st.sampled_from([1, 2, 5, 40]),
    st.integers(1, 90),
    st.sampled_from(DISTORTIONS),
    st.integers(0, 99),
)
def test_the_search_is_exact(rows, columns, k, distort, seed):
    X = distort(normal(rows + 70, columns, seed))
    index = NeighbourIndex.build(X[:rows])[0]
    found, truth = index.query(X, k, 2), cdist(X, index.rows)
    k = min(k, len(index.rows))
    assert_allclose(found.distances[:, :k] * index.unit, np.sort(truth)[:, :k], rtol=1e-12)
    assert_allclose(np.take_along_axis(truth, found.indices[:, :k], 1), np.sort(truth)[:, :k])


@pytest.mark.parametrize("table", ["clusters2d", "subspace8d"])
@pytest.mark.parametrize(
    ("column", "detector"),
    [
        ("lof_k10", LOF(10)),
        ("lof_k20", LOF(20)),
        ("lof_max_k10_20", LOF(range(10, 21))),
        ("knn_k10", KNN(10)),
        ("loci", LOCI()),
    ],
)
def test_scores_equal_elkis(table, column, detector):
    scores = detector.fit(oracle_table(table)[0]).outlier_scores_
    assert_allclose(scores, oracle_scores(f"{table}_elki")[column], rtol=1e-7, atol=1e-7)


def test_lof_of_new_rows_equals_scikit_learns():
    X, new = normal(400, 6), 2 * normal(50, 6, seed=1)
    expected = -LocalOutlierFactor(15, novelty=True).fit(X).score_samples(new)
    assert_allclose(LOF(15).fit(X).outlier_score(new), expected, rtol=1e-7)


def textbook_lof(X, k):
    distances = cdist(X, X) + np.diag(np.full(len(X), np.inf))
    radii = np.sort(distances)[:, k - 1]
    near = distances <= radii[:, None]
    density = 1 / np.maximum(distances, radii).mean(axis=1, where=near)
    return near @ density / near.sum(axis=1) / density


def test_lof_counts_ties_and_copies():
    X = np.random.default_rng(0).integers(0, 12, (150, 2)).astype(float)
    assert_allclose(LOF(8).fit(X).outlier_scores_, textbook_lof(X, 8))


def test_lof_stays_moderate_beside_many_copies():
    X = np.vstack([normal(300, 2), np.zeros((100, 2))])
    assert LOF(10).fit(X).outlier_scores_.max() < 5


@pytest.mark.parametrize(
    ("method", "expected"),
    [("largest", [1, 1, 1, 5]), ("sum", [1, 1, 2, 9]), ("mean", [0.5, 0.5, 1, 4.5])],
)
def test_knn_by_hand(method, expected):
    assert_array_equal(KNN(2, method=method).fit([[0], [0], [1], [5]]).outlier_scores_, expected)


def textbook_loci(X, row, least):
    distances, worst = cdist(X, X), 0
    for radius in np.r_[distances[row], 2 * distances[row]]:
        counts = (distances[distances[row] <= radius] <= radius / 2).sum(axis=1)
        if len(counts) >= least and counts.std():
            worst = max(
                worst, (counts.mean() - (distances[row] <= radius / 2).sum()) / counts.std()
            )
    return worst


def test_loci_with_copies_and_new_rows():
    X = (10 * normal(60, 2)).round()[np.r_[:60, :10, :3]]
    model, new = LOCI(min_neighbors=8).fit(X), 20 * normal(10, 2, seed=1)
    assert_allclose(model.outlier_scores_, [textbook_loci(X, row, 8) for row in range(len(X))])
    added = [textbook_loci(np.vstack([X, row]), -1, 8) for row in new]
    assert_allclose(model.outlier_score(new), added)


def test_bounded_loci_finds_a_far_row_among_many():
    scores = LOCI().fit(np.vstack([normal(5000, 3), [9, 9, 9]])).outlier_scores_
    assert scores.argmax() == 5000


def test_exact_loci_refuses_a_large_table():
    with pytest.raises(ValueError, match="hours; lower max_neighbors"):
        LOCI(max_neighbors=None).fit(normal(20_000, 2))
