import json

import numpy as np
import pytest
from helpers import normal, oracle_table, public_detectors, shared_table
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import spearmanr
from sklearn import ensemble
from sklearn.metrics import roc_auc_score

import outvote
from outvote import KNN, LOF, VanillaAE, study
from outvote.sensitivity import running
from outvote.sensitivity.default_grids import default_grid

X, y = oracle_table("projected8d")
SIZES = [2, 10, 100]


def test_the_summary_equals_separate_runs():
    scores = [LOF(k).fit(X).outlier_scores_ for k in SIZES]
    each = [roc_auc_score(y, own) for own in scores]
    summary = study(LOF(), X, y, grid={"n_neighbors": SIZES}).summary()
    assert (summary["n_configs"], summary["n_seeds"], summary["lowest_loss_auroc"]) == (3, 1, None)
    assert_allclose([summary["mean_auroc"], summary["min_auroc"]], [np.mean(each), min(each)])
    assert summary["hyper_ensemble_auroc"] == pytest.approx(
        roc_auc_score(y, np.mean(scores, axis=0))
    )
    assert summary["auroc_by_size"][-1]["mean"] == pytest.approx(summary["hyper_ensemble_auroc"])
    correlations = spearmanr(scores, axis=1).statistic[np.triu_indices(3, 1)]
    assert summary["influence"]["n_neighbors"] == pytest.approx(1 - correlations.mean())
    tops = [set(np.argsort(-own)[:15]) for own in scores]
    shared = [len(tops[a] & tops[b]) / 15 for a, b in ((0, 1), (0, 2), (1, 2))]
    assert summary["top_agreement"] == pytest.approx(np.mean(shared))


def test_without_labels_it_says_what_matters():
    grid = {"max_samples": [2, 256], "contamination": [0.1, 0.2]}
    summary = study(ensemble.IsolationForest(), X, grid=grid, repeats=2).summary()
    assert list(summary["influence"]) == ["max_samples", "seed", "contamination"]
    assert "mean_auroc" not in summary


def test_the_clean_setting_judges_rows_that_it_did_not_fit():
    result, train = (
        study(KNN(), X, y, grid={"n_neighbors": [3]}, clean=True),
        np.flatnonzero(y == 0)[::2],
    )
    assert_allclose(
        result.scores[0, 0], KNN(3).fit(X[train]).outlier_score(np.delete(X, train, axis=0))
    )


def test_the_lowest_loss_pick():
    result = study(VanillaAE(), X, y, grid={"epochs": [1, 400]}, repeats=2)
    assert result.summary()["lowest_loss_auroc"] == pytest.approx(result.auroc[1].mean())


def test_it_resumes_and_notices_other_data(tmp_path, monkeypatch):
    done, run = [], running._run

    def dying(data, job):
        if len(done) == 2:
            raise KeyboardInterrupt
        done.append(job)
        return run(data, job)

    monkeypatch.setattr(running, "_run", dying)
    options = {"grid": {"n_neighbors": SIZES}, "cache": tmp_path, "n_jobs": 1}
    with pytest.raises(KeyboardInterrupt):
        study(LOF(), X, **options)
    done.clear()
    assert_array_equal(study(LOF(), X, **options).scores[2, 0], LOF(100).fit(X).outlier_scores_)
    assert len(done) == 1
    with pytest.raises(KeyboardInterrupt):
        study(LOF(), X + 1, **options)


@pytest.mark.parametrize("kind", sorted(set(public_detectors()) - {outvote.Detector}, key=str))
def test_every_method_has_a_grid_of_its_own_parameters(kind):
    assert set(default_grid(kind(), images=False)) <= set(kind().get_params())


def test_the_hyper_ensemble_beats_the_mean_configuration_on_cardio():
    summary = study(VanillaAE(), *shared_table("adbench/cardio"), repeats=1).summary()
    assert summary["hyper_ensemble_auroc"] > summary["mean_auroc"] + 0.02


def test_the_command(cli, tmp_path):
    np.savez("a.npz", X=X, y=y)
    np.save("b.npy", normal(50, 2))
    summary = json.loads(
        cli("study", "a.npz", "--method", "knn", "--json", "--report", "r.html").out
    )
    assert summary["n_configs"] == 12
    assert summary["hyper_ensemble_auroc"] > 0.8
    assert "n_neighbors" in cli("study", "b.npy", "--method", "lof", "--report", "r.html").out
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.npz", "b.npy", "r.html"]
