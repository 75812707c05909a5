import numpy as np
import pytest
from helpers import normal, oracle_scores, oracle_table
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.cluster import DBSCAN, KMeans
from sklearn.metrics import adjusted_rand_score, roc_auc_score

import outvote
from outvote.detectors.categorical import EntropyClusters, RarePairs
from outvote.ensembles.subspace.contrast import Contrast


@pytest.mark.parametrize(
    ("table", "detector", "auroc", "last"),
    [
        ("subspace8d", outvote.HiCS(), 0.9983, 1.058),
        ("subspace8d", outvote.HiCS(test="welch"), 0.9994, 1.048),
        ("subspace8d", outvote.FeatureBagging(), 0.6765, 52.41),
        ("subspace8d", outvote.FeatureBagging(combiner="best_rank"), 0.7286, 216),
        ("subspace8d", outvote.CalibratedBagging(), 0.6557, 316.6),
        ("subspace8d", outvote.HeDES(), 0.7795, -0.08509),
        ("subspace8d", outvote.OUTRES(), 0.8218, 0),
        ("subspace8d", outvote.SequentialSelection(), 0.5049, 0.3743),
        ("projected8d", outvote.MultipleProclus(), 1.0000, -0.05485),
        ("projected8d", outvote.MultipleProclus(combiner="sum"), 1.0000, -17.62),
        ("projected8d", outvote.OutRank(), 0.9787, -0.4072),
        ("projected8d", outvote.IntrusionBootstrap(), 0.9567, 7.651),
    ],
    ids=str,
)
def test_pinned_auroc_and_last_score_on_the_oracle_tables(table, detector, auroc, last):
    X, y = oracle_table(table)
    scores = detector.fit(X).outlier_scores_
    assert roc_auc_score(y, scores) == pytest.approx(auroc, abs=1e-3)
    assert scores[-1] == pytest.approx(last, rel=2e-3)


@pytest.mark.parametrize("table", ["clusters2d", "subspace8d"])
def test_outres_oracle(table):
    model = outvote.OUTRES(max_dimension=None, isolation=False, rescale=False).fit(
        oracle_table(table)[0]
    )
    expected = oracle_scores(f"{table}_spec")["outres_neglog"]
    assert_allclose(model.outlier_scores_, expected, atol=1e-4)


def test_outres_scores_a_new_row_as_if_it_were_added():
    X, y = oracle_table("clusters2d")
    model = outvote.OUTRES(rescale=False)
    expected = model.fit(X).outlier_scores_
    row = np.argmax(expected * y)
    found = model.fit(np.delete(X, row, axis=0)).outlier_score(X[[row]])
    assert found == pytest.approx(expected[row], rel=0.02)  # n, and so the radius, differ a little


def test_outres_charges_a_lone_row_its_density_in_each_subspace():
    X = np.vstack([0.1 * np.random.default_rng(0).random((49, 2)), [1, 0.05]])
    alone, skipped = (outvote.OUTRES(isolation=on, rescale=False).fit(X) for on in (True, False))
    assert alone.outlier_scores_[-1] == pytest.approx(2 * np.log(50))  # in {0} and in {0, 1}
    assert skipped.outlier_scores_[-1] == 0


def test_feature_bagging_draws_half_to_all_but_one_of_the_columns():
    members = outvote.FeatureBagging().fit(normal(40, 8)).members_
    assert {len(member.columns) for member in members} == {4, 5, 6, 7}


def test_hics_finds_the_planted_subspaces():
    model = outvote.HiCS().fit(oracle_table("subspace8d")[0])
    found = [set(member.columns) for member in model.members_]
    assert found[0] == {0, 1}
    assert any({2, 3, 4} <= each for each in found)


class FixedSlice:
    """Stands in for a generator: tests column 0 on the rows with the lowest values of column 1."""

    def integers(self, _, size):
        return np.zeros(size, int)


@pytest.mark.parametrize("test", ["ks", "welch"])
def test_contrast_equals_scipys_tests(test):
    X = normal(400, 2)
    X[:, 0] = (X[:, 0] + 0.1 * X[:, 1]).round(1)
    inside = X[np.argsort(X[:, 1])[:200], 0]
    contrast = Contrast(X, test, 0.25, 1, np.random.default_rng(0))
    expected = {
        "ks": stats.ks_2samp(inside, X[:, 0]).statistic,
        "welch": 1 - stats.ttest_ind(inside, X[:, 0], equal_var=False).pvalue,
    }
    assert_allclose(contrast.measure(np.array([[0, 1]]), FixedSlice()), expected[test], rtol=1e-4)


def test_sorted_discrete_columns_do_not_look_dependent():
    rng = np.random.default_rng(0)
    X = np.c_[np.arange(1000) // 500, np.zeros(1000)]
    assert Contrast(X, "ks", 0.1, 50, rng).measure(np.array([[0, 1]]), rng) < 0.05


def test_proclus_recovers_projected_clusters():
    X, truth = oracle_table("projected8d")[0], oracle_scores("projected8d_clusters")["cluster"]
    runs = [outvote.PROCLUS(3, 3, seed).fit(X) for seed in range(10)]
    best = max(runs, key=lambda run: adjusted_rand_score(truth, run.labels_))
    assert adjusted_rand_score(truth, best.labels_) > 0.9
    found = {tuple(np.flatnonzero(mask)) for mask in best.subspaces_}
    assert found == {(0, 1, 2), (2, 3, 4), (5, 6, 7)}


def test_outrank_by_hand_over_foreign_clusterers():
    X = np.array([[0.0], [0.01], [0.02], [0.03], [0.6], [0.61], [1.0]])
    model = outvote.OutRank([DBSCAN(0.05, min_samples=2), KMeans(2)], combiner="sum").fit(X)
    assert_allclose(-model.outlier_scores_, [2] * 4 + [0.75 + 0.875] * 2 + [0.875])
    assert_allclose(-model.outlier_score([[0.59]]), 0.75 + 0.875)


def test_hedes_discounts_members_that_resemble_the_others():
    X = oracle_table("clusters2d")[0]
    model = outvote.HeDES(n_members=12).fit(X)
    likeness = np.abs(np.corrcoef(model.member_scores_.T))
    novelty = 1 - (likeness.sum(axis=1) - 1) / 11
    assert (model.weights_ <= novelty).all()
    assert_allclose(model.outlier_scores_, np.average(model.member_scores_, 1, model.weights_))


def test_the_generic_bootstrap_scores_all_rows_against_the_remainder():
    X = normal(100, 2)
    kept = np.argsort(outvote.KNN(20).fit(X).outlier_scores_)[:90]
    model = outvote.IntrusionBootstrap((outvote.KNN(20), outvote.LOF(5))).fit(X)
    assert_allclose(model.outlier_scores_, outvote.LOF(5).fit(X[kept]).outlier_score(X))


def test_pairs_must_be_frequent_in_two_segments():
    X = np.zeros((40, 3))
    X[:5, 0], X[[12, 13, 35, 36], 1] = 1, 2
    assert_allclose(RarePairs().fit(X).outlier_scores_[[0, 12, 20]], [2 / 3, 0, 0])


def test_entropy_increase_by_hand():
    model = EntropyClusters(1).fit([[0], [0], [0], [1]])
    entropy = stats.entropy
    expected = [4 * entropy([3, 1]) - 3 * entropy([2, 1]), 4 * entropy([3, 1])]
    assert_allclose(model.outlier_scores_[2:], expected)
    assert_allclose(model.outlier_score([[2]]), 5 * entropy([3, 1, 1]) - 4 * entropy([3, 1]))
