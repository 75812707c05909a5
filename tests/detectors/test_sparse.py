import numpy as np
import pytest
from helpers import public_detectors, quick
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import outvote
from outvote.core import sparse as densifying

KEEP_SPARSE = [outvote.IsolationForest, outvote.KNN, outvote.LOF]


def matrix(rows, columns, each, seed=0):
    """So many cells in each row; the first rows repeat."""
    rng = np.random.default_rng(seed)
    places = np.arange(rows).repeat(each), rng.integers(columns, size=rows * each)
    X = sparse.csr_array((rng.random(rows * each), places), (rows, columns))
    return X[np.r_[0, 0, 1, 1:rows]]


@pytest.mark.parametrize("kind", public_detectors(), ids=lambda kind: kind.__name__)
def test_a_sparse_matrix_scores_like_its_dense_form(kind):
    X = matrix(60, 5, 2)
    expected = quick(kind).fit(X.toarray()).outlier_scores_
    model = quick(kind).fit(sparse.coo_matrix(X))
    assert_array_equal(model.outlier_scores_, expected)
    assert_allclose(model.outlier_score(X.tocsc()), expected, rtol=1e-9)


@pytest.mark.parametrize("kind", [outvote.KNN, outvote.LOF])
def test_the_sparse_search_finds_what_the_tree_finds(kind, monkeypatch):
    monkeypatch.setattr(densifying, "_BLOCK_CELLS", 100)
    X, new = matrix(200, 100, 6), matrix(30, 100, 6, seed=1)
    model, expected = kind().fit(X), kind().fit(X.toarray())
    assert sparse.issparse(model.index_.rows)
    assert_allclose(model.outlier_scores_, expected.outlier_scores_)
    for scores in (model.outlier_score(new), model.outlier_score(new.toarray())):
        assert_allclose(scores, expected.outlier_score(new))


@pytest.mark.parametrize("kind", KEEP_SPARSE)
def test_a_matrix_far_too_wide_to_be_dense(kind):
    X = sparse.hstack([matrix(2000, 20, 3), sparse.csr_array((2002, 2**21))], format="lil")
    X[7, :20], X[7, 2**20] = 9, 9
    model = kind().fit(X)
    assert model.outlier_scores_.argmax() == 7
    assert_allclose(model.outlier_score(X.tocsr()[:9]), model.outlier_scores_[:9])
    with pytest.raises(ValueError, match=r"GB of memory; .*TruncatedSVD"):
        outvote.Mahalanobis().fit(X)


def test_a_scan_and_a_study_take_a_sparse_matrix():
    X = matrix(80, 5, 2)
    assert_array_equal(outvote.scan(X).scores, outvote.scan(X.toarray()).scores)
    studies = [
        outvote.study(outvote.KNN(), each, grid={"n_neighbors": [3, 4]})
        for each in (X, X.toarray())
    ]
    assert_array_equal(studies[0].scores, studies[1].scores)


def test_a_sparse_index_is_saved_and_sparse_rows_are_explained(tmp_path):
    X = sparse.hstack([matrix(2000, 20, 3), sparse.csr_array((2002, 2**21))], format="csr")
    (model := outvote.KNN().fit(X)).save(tmp_path / "m")
    assert_allclose(outvote.load(tmp_path / "m").outlier_score(X[:9]), model.outlier_scores_[:9])
    model = outvote.Detector().fit(X := matrix(80, 5, 2))
    assert model.explain(X) == model.explain(X.toarray())
