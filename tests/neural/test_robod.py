import numpy as np
import pytest
import torch
from helpers import normal, shared_table
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import roc_auc_score

from outvote import ROBOD, IndependentROBOD, load
from outvote.neural.budget import AUTO_BUDGET, plan_training
from outvote.neural.draws import member_samples
from outvote.neural.engine import cpu
from outvote.neural.robod import DECAYS


def plan(rows, columns, budget=AUTO_BUDGET):
    grid = {"decays": DECAYS, "depth": 6, "epochs": (250, 500), "batch_size": 300, "runs": 8}
    return plan_training(rows, columns, **grid, budget=budget)


def test_the_default_grid_is_the_papers():
    model = ROBOD((1, 2)).fit(normal(50, 21))
    assert model.networks_[0].shape[0] == 16
    assert model.shapes_[0].widths[[0, -1]].tolist() == [
        [21, 14, 9, 6, 4, 2, 1],
        [21, 6, 1, 1, 1, 1, 1],
    ]


def test_a_snapshot_is_the_network_of_fewer_epochs():
    X = normal(100, 6)
    assert_array_equal(
        ROBOD((3, 7), dropout=0).fit(X).networks_[0][::2], ROBOD(3, dropout=0).fit(X).networks_[0]
    )


def test_lympho_matches_the_paper():
    X, y = shared_table("adbench/Lymphography")
    assert roc_auc_score(y, ROBOD().fit(X).outlier_scores_) == pytest.approx(0.987, abs=0.01)


@pytest.mark.parametrize(("rows", "columns"), [(1831, 21), (3772, 6), (148, 18)])
def test_the_budget_leaves_the_papers_tables_alone(rows, columns):
    assert plan(rows, columns)[1:] == plan(rows, columns, None)[1:]
    assert_array_equal(plan(rows, columns).shape.widths, plan(rows, columns, None).shape.widths)


@pytest.mark.parametrize(("rows", "columns"), [(6400, 784), (10**7, 20), (50, 20_000)])
def test_the_budget_bounds_the_work(rows, columns):
    shape, batch, steps, *_ = plan(rows, columns)
    assert 8 * steps[-1] * min(batch, rows) * shape.products <= 1.01 * AUTO_BUDGET
    assert steps[-1] > 50


def test_only_wide_rows_that_lose_their_steps_are_projected():
    assert plan(6400, 784).shape.columns == 32
    assert plan(6400, 784).steps == plan(6400, 784, None).steps
    assert not any(plan(*each).is_projected for each in [(6400, 784, None), (10**7, 20), (30, 100)])


@pytest.fixture(scope="module")
def projected():
    X = normal(300, 4) @ normal(4, 90, seed=1) + 0.1 * normal(300, 90, seed=2)
    return X, ROBOD(200, decays=(2,), depth=1, dropout=0, weight_decay=0, budget=2e7).fit(X)


def test_behind_a_projection_the_score_is_still_the_whole_squared_error(projected):
    X, model = projected
    scaled, projection, shape = model.scaling_.apply(X), model.projection_, model.shapes_[0]
    outputs = (
        projection.restore(cpu.reconstruct(shape, network[None], projection.split(scaled)[0])[0])
        for network in model.networks_[0]
    )
    errors = [((each - scaled) ** 2).sum(axis=1) for each in outputs]
    assert_allclose(model.outlier_scores_, np.mean(errors, axis=0), rtol=1e-3)


def test_behind_a_projection_the_odd_column_is_found(projected, tmp_path):
    X, model = projected
    odd = X[:1] + 50 * (np.arange(90) == 70)
    assert model.column_shares(odd).argmax() == 70
    assert model.outlier_score(odd) > model.outlier_scores_.max()
    model.save(tmp_path / "model")
    assert_array_equal(load(tmp_path / "model").outlier_score(X), model.outlier_scores_)


@pytest.mark.parametrize("X", [np.ones((40, 200)), normal(3, 200), normal(1, 200)], ids=len)
@pytest.mark.parametrize("kind", [ROBOD, IndependentROBOD])
def test_degenerate_wide_tables_can_be_projected(kind, X):
    model = kind((50, 100), decays=(2, 3), depth=2, budget=1e7).fit(X)
    assert model.projection_
    assert np.isfinite(model.outlier_scores_).all()


@pytest.mark.parametrize("share", [0.1, 0.5, 0.9])
def test_every_row_is_left_out_by_some_member(share):
    seen = member_samples(101, share, (2, 8), np.random.default_rng(0))
    assert (seen.sum(axis=2) == int(share * 101)).all()
    assert not seen.all(axis=(0, 1)).any()


def test_out_of_sample_scores_escape_memorising():
    grid = {"learning_rate": 1e-2, "dropout": 0, "weight_decay": 0, "depth": 1, "decays": (1, 1.1)}
    model = ROBOD(1500, **grid, subsample=0.5).fit(normal(20, 30))
    assert model.oob_scores_.mean() == pytest.approx(2 * model.outlier_scores_.mean(), rel=0.05)
    assert not hasattr(
        model.set_params(subsample=None, epochs=1).fit(normal(20, 30)), "oob_scores_"
    )


def test_the_odd_column_takes_the_largest_share():
    shares = ROBOD(30).fit(normal(300, 5)).column_shares([[0, 0, 0, 9, 0]])
    assert shares.sum() == pytest.approx(1)
    assert shares[0, 3] > 0.9


def test_images_are_scored_whatever_their_brightness_and_contrast():
    images = np.random.default_rng(0).random((40, 6, 6))
    model = ROBOD(3).fit(images)
    assert_allclose(model.outlier_score(0.3 * images + 5), model.outlier_scores_, rtol=1e-5)
    assert model.column_shares(images[:2]).shape == (2, 6, 6)
    with pytest.raises(ValueError, match=r"takes images of \(6, 6, 1\)"):
        model.outlier_score(images[:, :5])


def test_independent_robod_shares_no_weights():
    model = IndependentROBOD((1, 2)).fit(normal(50, 21))
    assert sum(map(len, model.networks_)) == 8 * 6 * 16
    assert all(shape.members == 1 and not shape.nested for shape in model.shapes_)


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without CUDA")
def test_asking_for_a_missing_gpu_is_an_error():
    with pytest.raises(ValueError, match="no CUDA device"):
        ROBOD(1, device="cuda").fit(normal(20, 3))
