"""What only a GPU can show. Without one, these are skipped."""

import numpy as np
import pytest
import torch
from helpers import normal, with_far_row
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import outvote
from outvote import RDA, ROBOD, DeepSVDD, GANomaly, RandNet, VanillaAE
from outvote.core.cudnn import exact_convolutions

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")


def named(*models):
    return pytest.mark.parametrize("model", models, ids=lambda model: type(model).__name__)


def test_robod_ranks_rows_as_on_the_cpu():
    X = normal(500, 20)
    scores = [ROBOD(50, device=each).fit(X).outlier_scores_ for each in ("cpu", "cuda")]
    assert np.corrcoef(scores)[0, 1] > 0.99


def test_convolutions_keep_the_precision_of_float32():
    """TF32 would be off by about 3e-4 of the result."""
    images = torch.tensor(normal(32, 64 * 256).reshape(32, 64, 16, 16))
    filters = torch.tensor(normal(64, 64 * 9, 1).reshape(64, 64, 3, 3))
    exact = torch.conv2d(images, filters)
    with exact_convolutions("cuda"):
        found = torch.conv2d(images.float().cuda(), filters.float().cuda()).cpu()
    assert (found - exact).norm() < 1e-5 * exact.norm()


@named(
    ROBOD(20),
    VanillaAE(epochs=20),
    RandNet(epochs=5),
    RDA(rounds=3, epochs=5),
    DeepSVDD(pretrain_epochs=5, epochs=5),
    GANomaly(epochs=5),
)
def test_a_far_row_leads_and_the_saved_model_agrees(model, tmp_path):
    X = with_far_row(normal(300, 8))
    model.set_params(device="cuda").fit(X).save(tmp_path / "model")
    assert model.outlier_scores_.argmax() == 300
    assert_allclose(outvote.load(tmp_path / "model").outlier_score(X), model.outlier_scores_, 1e-5)


@named(
    DeepSVDD(pretrain_epochs=2, epochs=2),
    RDA(network="lenet", rounds=2, epochs=1),
    GANomaly(channels=4, epochs=2),
)
def test_a_seed_repeats_a_convolutional_fit(model):
    images = np.random.default_rng(0).random((200, 28, 28))
    first, second = (clone(model).set_params(device="cuda").fit(images) for _ in range(2))
    assert_array_equal(first.outlier_scores_, second.outlier_scores_)


def test_a_vision_network_gives_the_features_of_the_cpu(tmp_path, monkeypatch):
    transformers = pytest.importorskip("transformers")
    from outvote.images.vision import Network

    torch.manual_seed(0)
    layout = transformers.ResNetConfig(embedding_size=64, hidden_sizes=[64, 128], depths=[1, 1])
    transformers.ResNetModel(layout).save_pretrained(tmp_path)
    (tmp_path / "preprocessor_config.json").write_text('{"size": 64}')
    images = np.random.default_rng(0).integers(256, size=(5, 64, 64, 3), dtype=np.uint8)
    on_cuda = Network(str(tmp_path)).features(images)
    monkeypatch.setattr("outvote.images.vision._fastest_device", lambda: "cpu")
    on_cpu = Network(str(tmp_path)).features(images)
    assert np.linalg.norm(on_cuda - on_cpu) < 1e-5 * np.linalg.norm(on_cpu)
