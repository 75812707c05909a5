"""Each baseline's own mechanism, by a test that fails without it."""

import numpy as np
import pytest
import torch
from helpers import normal
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import ParameterGrid

import outvote
from outvote import RDA, DeepSVDD, GANomaly, RandNet, VanillaAE
from outvote.neural import grids
from outvote.neural.baselines import loop, networks

LINE = normal(300, 1) * np.ones(8) + 0.05 * normal(300, 8, seed=1)


def test_vanilla_ae_learns_structure_that_no_single_column_shows():
    model = VanillaAE(hidden=[6], learning_rate=1e-2).fit(LINE)
    far_on_line, near_off_line = model.outlier_score([[2.0] * 8, [0.7, -0.7] * 4])
    assert near_off_line > 3 * far_on_line


def test_rda_keeps_corrupt_cells_out_of_the_autoencoder():
    X = LINE.copy()
    X[:30, 0] = 12
    errors = {}
    for shrinkage in (0.02, 1e9):
        model = RDA(shrinkage, hidden=[6], learning_rate=1e-2, rounds=60, epochs=10)
        with pytest.warns(UserWarning, match="all 0") if shrinkage > 1 else np.errstate():
            model.fit(X)
        errors[shrinkage] = model.set_params(shrinkage=0).outlier_score(X[:30]).mean()
    assert errors[0.02] > 2 * errors[1e9]


@pytest.mark.parametrize(
    ("sparsity", "expected"), [("cells", [2, -3, 0]), ("rows", [2.4, -3.2, 0])]
)
def test_rda_shrinks_by_hand(sparsity, expected):
    assert_allclose(RDA(1, sparsity=sparsity)._shrink(np.array([[3.0, -4, 0]]))[0], expected)


def test_deep_svdd_pulls_rows_to_a_centre_away_from_zero():
    def fit(epochs):
        return DeepSVDD(hidden=[16, 4], pretrain_epochs=5, epochs=epochs, learning_rate=1e-3).fit(
            LINE
        )

    start, end = fit(1), fit(300)
    assert_array_equal(start.centre_, end.centre_)
    assert np.abs(end.centre_).min() >= 0.1
    assert end.loss_ < start.loss_ / 2
    assert not any("bias" in name for name in end.weights_)


def test_deep_svdd_starts_from_the_pretrained_encoder():
    centres = [
        DeepSVDD(pretrain_epochs=n, pretrain_rate=0.05, epochs=1).fit(LINE).centre_ for n in (0, 50)
    ]
    assert not np.allclose(*centres, atol=0.05)


def test_the_soft_boundary_leaves_nu_of_the_rows_outside():
    model = DeepSVDD("soft-boundary", nu=0.2, hidden=[16, 4], pretrain_epochs=2, epochs=30).fit(
        LINE
    )
    assert (model.outlier_scores_ > 0).mean() == pytest.approx(0.2, abs=0.02)


@pytest.mark.parametrize(("drawn", "share"), [("removed", 1 / np.e), ("kept", 1 - 1 / np.e)])
def test_randnets_missing_connections_have_no_effect(drawn, share):
    model = RandNet(20, drawn=drawn, epochs=3, pretrain_epochs=1).fit(normal(50, 30))
    mask = model.weights_["encoder.0.mask"]
    assert mask.mean() == pytest.approx(share, abs=0.02)
    model.weights_["encoder.0.weight"][mask == 0] = 99
    assert_array_equal(model.outlier_score(normal(50, 30)), model.outlier_scores_)


def test_randnet_pretrains_from_the_outside_in_and_grows_its_sample(monkeypatch):
    calls, step, train = [], torch.optim.RMSprop.step, loop.Session.train

    def watched(session, update, *rest):
        train(session, lambda x, epoch: (calls.append([len(x)]), update(x, epoch)), *rest)

    def counted(optimiser):
        calls[-1].append([each.shape[1] for each in optimiser.param_groups[0]["params"][::2]])
        step(optimiser)

    monkeypatch.setattr(loop.Session, "train", watched)
    monkeypatch.setattr(torch.optim.RMSprop, "step", counted)
    RandNet(2, n_layers=2, growth=2, pretrain_epochs=1, epochs=3).fit(normal(80, 16))
    whole = [16, 8, 8, 4]
    assert calls == [[80, [16, 8]], [80, [8, 4]], [20, whole], [40, whole], [80, whole]]


def test_randnet_takes_the_median_so_one_wild_member_is_outvoted():
    model = RandNet(9, epochs=30, pretrain_epochs=5).fit(LINE)
    model.deviations_[0] = 1e-9
    assert model.outlier_score(LINE).max() < 2 * model.outlier_scores_.max()


def test_ganomaly_trains_its_second_encoder_and_heeds_the_discriminator():
    def fit(**weights):
        return GANomaly(epochs=20, learning_rate=2e-3, **weights).fit(LINE).outlier_scores_

    usual = fit()
    assert usual.mean() < fit(encoder_weight=0).mean() / 2
    assert not np.allclose(usual, fit(adversarial_weight=0), rtol=0.01)


@pytest.mark.parametrize("shape", [(28, 28), (32, 32, 3), (10, 14)])
@pytest.mark.parametrize(
    "model",
    [
        DeepSVDD(pretrain_epochs=1, epochs=1, batch_size=4),
        RDA(network="lenet", rounds=2, epochs=1),
        GANomaly(channels=4, epochs=1),
    ],
    ids=lambda model: type(model).__name__,
)
def test_convolutional_networks_fit_save_and_load(model, shape, tmp_path):
    images = np.random.default_rng(0).random((9, *shape))
    model.fit(images).save(tmp_path / "model")
    assert any(weights.ndim == 4 for weights in model.weights_.values())
    assert_allclose(
        outvote.load(tmp_path / "model").outlier_score(images[:2]), model.outlier_scores_[:2]
    )


def test_fitting_leaves_pytorchs_global_state_alone():
    before = torch.get_rng_state(), torch.get_num_threads()
    DeepSVDD(dropout=0.2, pretrain_epochs=1, epochs=1).fit(LINE)
    assert torch.equal(torch.get_rng_state(), before[0])
    assert torch.get_num_threads() == before[1]


def test_the_grids_have_the_papers_sizes_and_our_names():
    sizes = {name: len(ParameterGrid(grid)) for name, grid in grids.SENSITIVITY_GRIDS.items()}
    assert sizes == {"VanillaAE": 81, "RDA": 324, "DeepSVDD": 864, "RandNet": 192, "GANomaly": 162}
    assert len(ParameterGrid(grids.MAIN_GRIDS["VanillaAE"])) == 640
    for table in (grids.SENSITIVITY_GRIDS, grids.GREY_IMAGE_GRIDS, grids.COLOUR_IMAGE_GRIDS):
        for name, grid in table.items():
            assert set(grid) <= set(getattr(outvote, name)().get_params())


@pytest.mark.parametrize("size", [(32, 32), (5, 9)])
def test_resizing_equals_pytorchs_bilinear(size):
    x = torch.tensor(normal(6, 140).reshape(2, 3, 10, 14))
    expected = torch.nn.functional.interpolate(x, size, mode="bilinear")
    assert_allclose(networks._resize(x, size), expected, atol=1e-12)


def test_repeatable_convolutions_restore_cudnns_flags():
    from outvote.core.cudnn import exact_convolutions

    with exact_convolutions("cuda:0"):
        assert torch.backends.cudnn.deterministic and torch.backends.cudnn.enabled
    assert not torch.backends.cudnn.deterministic


def test_convolutions_on_cuda_are_not_rounded_to_tf32():
    """The flags can be set and read without a device."""
    from torch.backends import cudnn

    from outvote.core.cudnn import exact_convolutions

    with exact_convolutions("cuda:0"):
        assert (cudnn.allow_tf32, cudnn.deterministic, cudnn.enabled) == (False, True, True)
    assert cudnn.allow_tf32
