import numpy as np
import polars as pl
import pytest
import transformers
from helpers import rings
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageDraw

import outvote
from outvote import ROBOD, Detector
from outvote.core import extras
from outvote.io.pictures import ImageFiles

IMAGES = rings(200, odd=5)


def oddest(model, count=5):
    return sorted(np.argsort(-model.outlier_scores_)[:count])


@pytest.fixture(scope="module")
def model():
    return Detector().fit(IMAGES)


def test_small_grey_images_are_compared_by_pixels(model):
    assert model.model_.embedder.network is None
    assert oddest(model) == [195, 196, 197, 198, 199]
    assert "differs most at the" in model.explain(IMAGES[-1:])[0][0].text


@pytest.mark.parametrize(
    "images",
    [
        IMAGES / 255,
        IMAGES[..., None],
        IMAGES.astype(np.uint16) * 257,
        np.stack([IMAGES] * 3, axis=3),
    ],
)
def test_the_same_pictures_in_another_array_score_alike(model, images):
    assert_array_equal(Detector().fit(images).outlier_scores_, model.outlier_scores_)
    assert_array_equal(model.outlier_score(images), model.outlier_scores_)


def test_a_neural_method_gets_them_as_images():
    assert Detector(method=ROBOD(5)).fit(IMAGES).model_.method.image_shape_ == (24, 24, 1)


def test_images_and_tables_are_not_mixed_up(model):
    with pytest.raises(ValueError, match="fitted on images, and cannot score a table"):
        model.outlier_score(IMAGES.reshape(200, -1))
    with pytest.raises(ValueError, match="at most 4 channels"):
        Detector().fit(np.zeros((9, 3, 32, 32)))


def test_embeddings_are_compared_by_direction():
    rng = np.random.default_rng(0)
    vectors = (np.eye(64)[[0] * 195 + [1] * 5] + 0.05 * rng.normal(size=(200, 64))) * rng.lognormal(
        size=(200, 1)
    )
    assert oddest(Detector(embedding="precomputed").fit(vectors)) == [195, 196, 197, 198, 199]


def test_embeddings_in_a_table_are_matched_by_name():
    table = pl.DataFrame(np.random.default_rng(0).normal(size=(50, 8))).with_columns(
        note=pl.lit("a")
    )
    model = Detector(embedding="precomputed", columns={"note": "ignore"}).fit(table)
    assert_array_equal(model.outlier_score(table[:, -2::-1]), model.outlier_scores_)


def test_embeddings_may_have_decimal_commas_but_no_words():
    table = pl.DataFrame(np.random.default_rng(0).normal(size=(50, 4)).round(4))
    model = Detector(embedding="precomputed").fit(table)
    text = table.select(pl.all().cast(str).str.replace(".", ",", literal=True))
    assert_array_equal(model.outlier_score(text), model.outlier_scores_)
    text[3, "column_2"] = "none given"
    with pytest.raises(ValueError, match="'column_2' of the embeddings has a blank or a word"):
        model.outlier_score(text)


def test_photographs_need_the_extra_or_an_explicit_choice(monkeypatch):
    monkeypatch.setattr(extras, "find_spec", lambda name: None)
    photographs = np.random.default_rng(0).integers(256, size=(20, 40, 40, 3), dtype=np.uint8)
    with pytest.raises(ImportError, match=r"vision extra.*--embedding pixels"):
        Detector().fit(photographs)
    assert Detector(embedding="pixels").fit(photographs).model_.embedder.shape == (32, 32, 3)


def test_a_local_network_is_recorded_in_the_model_file(tmp_path):
    config = transformers.ResNetConfig(embedding_size=8, hidden_sizes=[16], depths=[1])
    transformers.ResNetModel(config).save_pretrained(tmp_path / "net")
    (tmp_path / "net/preprocessor_config.json").write_text('{"size": {"shortest_edge": 32}}')
    model = Detector(embedding=str(tmp_path / "net")).fit(IMAGES[:40])
    model.save(tmp_path / "m")
    loaded = outvote.load(tmp_path / "m")
    assert loaded.model_.embedder.network == str(tmp_path / "net")
    assert_allclose(loaded.outlier_score(IMAGES[7:9]), model.outlier_scores_[7:9])
    with pytest.raises(OSError, match="cannot load the image network"):
        Detector(embedding=str(tmp_path)).fit(IMAGES)


def test_the_pretrained_network_finds_the_other_shape():
    rng, pictures = np.random.default_rng(0), []
    for index in range(40):
        picture, (x, y) = Image.new("RGB", (48, 48), "white"), rng.integers(4, 16, 2)
        draw, colour = ImageDraw.Draw(picture), tuple(rng.integers(0, 160, 3))
        for row in range(3 if index == 39 else 0):
            draw.text((4, 4 + 14 * row), "outvote", colour)
        if index < 39:
            draw.ellipse((x, y, x + 28, y + 28), colour)
        pictures.append(np.asarray(picture))
    try:
        model = Detector().fit(np.array(pictures))
    except OSError as error:
        pytest.skip(str(error))
    assert model.model_.embedder.network == "facebook/dinov2-small"
    assert oddest(model, 1) == [39]
    assert_allclose(model.outlier_score(np.array(pictures[21:22])), model.outlier_scores_[21])


def test_every_way_of_storing_a_picture_decodes_alike(tmp_path):
    pixels = IMAGES[-1].copy()
    pixels[:4] = 255
    picture, turned = Image.fromarray(pixels), Image.Exif()
    turned[0x0112] = 6
    see_through = Image.merge("LA", [Image.new("L", (24, 24)), Image.fromarray(255 - pixels)])
    versions = {
        "a.png": picture,
        "a.bmp": picture.convert("RGB"),
        "palette.png": picture.convert("P"),
        "alpha.png": see_through,
        "deep.png": Image.fromarray(pixels.astype(np.uint16) * 257),
        "float.tiff": Image.fromarray(pixels / np.float32(255)),
        "a.webp": picture,
        "a.jpg": picture.convert("CMYK"),
    }
    for name, version in versions.items():
        version.save(tmp_path / name, quality=100, lossless=True) if name[
            -4:
        ] != "tiff" else version.save(tmp_path / name)
    picture.rotate(90).save(tmp_path / "turned.png", exif=turned)
    (decoded,) = ImageFiles(sorted(tmp_path.iterdir())).batches((24, 24, 1))
    assert_allclose(decoded[..., 0], np.broadcast_to(pixels, (9, 24, 24)), atol=3)


@pytest.mark.parametrize("seed", range(4))
def test_strangers_are_flagged_among_several_tight_groups(seed):
    rng = np.random.default_rng(seed)
    images = rng.normal(40, 8, (300, 28, 28))
    for image, corner in zip(images, rng.integers(6, 10, 300), strict=True):
        image[corner : corner + 12, corner : corner + 12] += 150
    images[:3] = 255 - images[0], np.zeros((28, 28)), rng.uniform(0, 255, (28, 28))
    assert np.flatnonzero(Detector().fit_predict(images.clip(0, 255)) == -1).tolist() == [0, 1, 2]


def test_a_network_without_safetensors_is_refused_before_the_hub_is_asked(monkeypatch, tmp_path):
    transformers = pytest.importorskip("transformers")
    from outvote.images.vision import Network

    asked = []
    monkeypatch.setattr(transformers.AutoModel, "from_pretrained", lambda *a, **k: asked.append(a))
    (tmp_path / "pytorch_model.bin").touch()
    with pytest.raises(OSError, match="safetensors"):
        Network(str(tmp_path))
    assert not asked
