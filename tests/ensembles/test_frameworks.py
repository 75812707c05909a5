import numpy as np
import pytest
from helpers import normal, with_far_row
from numpy.testing import assert_allclose, assert_array_equal
from pyod.models.hbos import HBOS
from scipy.stats import zscore
from sklearn.covariance import EllipticEnvelope
from sklearn.neighbors import LocalOutlierFactor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import OneClassSVM

from outvote import (
    KNN,
    LOF,
    HyperEnsemble,
    IndependentEnsemble,
    IsolationForest,
    MemberError,
    SequentialEnsemble,
    SequentialSelection,
)

X = with_far_row(normal(200, 6))
CLUSTERED = np.vstack([normal(200, 2), 0.05 * normal(12, 2, seed=1) + 7])


def test_the_result_is_the_combination_of_the_normalised_members():
    model = IndependentEnsemble([KNN(5), LOF(9)], combiner="max").fit(X)
    parts = zscore([each.fit(X).outlier_scores_ for each in (KNN(5), LOF(9))], axis=1, ddof=1).T
    assert_allclose(model.member_scores_, parts)
    assert_allclose(model.member_scores(X), parts)
    assert_allclose(model.outlier_scores_, parts.max(axis=1))


def test_members_get_their_own_rows_and_columns():
    model = IndependentEnsemble(KNN(), n_members=6, rows=0.5, columns=2).fit(X)
    assert {member.detector.index_.rows.shape for member in model.members_} == {(100, 2)}
    assert len({member.detector.index_.rows.tobytes() for member in model.members_}) == 6


def test_copies_get_their_own_seeds():
    scores = IndependentEnsemble(IsolationForest(), n_members=2).fit(X).member_scores_
    assert not np.allclose(*scores.T)


def test_out_of_bag_scores_use_only_members_that_never_saw_the_row():
    model = IndependentEnsemble(KNN(), n_members=20, rows=0.3, oob_score=True).fit(X)
    for row in (0, 77, 200):
        unseen = [X[row, 0] not in member.detector.index_.rows for member in model.members_]
        assert model.oob_scores_[row] == pytest.approx(model.member_scores_[row, unseen].mean())
    with pytest.raises(ValueError, match="different numbers of members"):
        model.set_params(combiner="max").fit(X)


@pytest.mark.parametrize(
    "foreign",
    [
        HBOS(),
        LocalOutlierFactor(),
        EllipticEnvelope(),
        OneClassSVM(),
        make_pipeline(StandardScaler(), LocalOutlierFactor()),
    ],
    ids=lambda each: type(each).__name__,
)
def test_foreign_members_get_the_right_sign(foreign):
    assert IndependentEnsemble(foreign).fit(X).outlier_scores_.argmax() == 200


def test_a_failing_member_is_named():
    with pytest.raises(MemberError, match=r"KNN\(n_neighbors=0\) failed: n_neighbors must"):
        IndependentEnsemble([LOF(), KNN(0)]).fit(X)


def test_members_that_would_take_hours_together_are_refused():
    with pytest.raises(MemberError, match="would take hours"):
        IndependentEnsemble(KNN(), n_members=2000).fit(normal(200_000, 30))


def test_ensembles_nest():
    inner = [HyperEnsemble(), SequentialEnsemble(IndependentEnsemble())]
    model = IndependentEnsemble(inner, n_members=4, columns="random").fit(X)
    assert model.outlier_scores_.argmax() == 200
    assert_allclose(model.outlier_score(X), model.outlier_scores_)


def test_a_hyper_ensemble_over_k_with_the_maximum_is_lof_tuning():
    grid = {"n_neighbors": [5, 10, 20]}
    model = HyperEnsemble(LOF(), grid, normaliser="raw", combiner="max").fit(X)
    assert model.configs_ == [{"n_neighbors": k} for k in (5, 10, 20)]
    assert_allclose(model.outlier_scores_, LOF([5, 10, 20]).fit(X).outlier_scores_)


def test_trimming_unmasks_a_cluster_of_outliers():
    assert KNN(5).fit(CLUSTERED).outlier_scores_[200:].max() < 0.2
    model = SequentialEnsemble([KNN(30), KNN(5)], rounds=2).fit(CLUSTERED)
    assert set(np.argsort(-model.outlier_scores_)[:12]) == set(range(200, 212))
    assert model.kept_.max() < 200


def test_rounds_stop_when_stable():
    model = SequentialEnsemble(KNN(30), rounds=50, tolerance=0).fit(CLUSTERED)
    assert 2 <= len(model.members_) < 50
    assert_array_equal(model.kept_, np.sort(np.argsort(model.outlier_scores_)[: len(model.kept_)]))


def test_rounds_can_choose_their_detector_and_rows():
    model = SequentialEnsemble(
        lambda history: KNN(1 + history.shape[1]), keep=lambda history: history.mean(axis=1) < 0
    ).fit(X)
    assert [member.detector.n_neighbors for member in model.members_] == [1, 2, 3]
    assert_array_equal(model.kept_, np.flatnonzero(model.member_scores_[:, :2].mean(axis=1) < 0))


def test_selection_passes_over_twins_and_noise():
    noise = IsolationForest(1, 2)
    candidates = [KNN(10), KNN(10), IsolationForest(), IsolationForest(), LOF(40), noise]
    selected = SequentialSelection(candidates, max_members=2).fit(normal(300, 4)).selected_
    assert len(selected) == 2
    assert 5 not in selected
    assert set(selected) != {0, 1}
