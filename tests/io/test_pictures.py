import numpy as np
import polars as pl
import pytest
from helpers import rings
from numpy.testing import assert_allclose
from PIL import Image

import outvote
from outvote.images.collections import ImageArray
from outvote.io.pictures import ImageFiles

RINGS = rings(40, odd=1)


def saved(images, folder):
    folder.mkdir(exist_ok=True)
    for index, pixels in enumerate(images):
        Image.fromarray(pixels).save(folder / f"{index:02}.tif")
    return sorted(folder.iterdir())


@pytest.mark.parametrize(
    ("dtype", "white", "hot"), [("float32", 1, 1.001), ("float32", 1, 900), ("uint16", 4095, 65535)]
)
def test_neither_a_hot_pixel_nor_a_dark_image_changes_the_scale(tmp_path, dtype, white, hot):
    expected = RINGS.copy()
    expected[1] //= 32
    images = (expected / 255 * white).astype(dtype)
    images[0, 0, 0], expected[0, 0, 0] = hot, 255
    for collection in (ImageFiles(saved(images, tmp_path)), ImageArray(images)):
        (decoded,) = collection.batches((24, 24, 1))
        assert_allclose(decoded[..., 0].astype(int), expected, atol=1)


def test_later_files_are_read_at_the_scale_of_training(tmp_path):
    images = RINGS.astype(np.uint16) * 257
    images[0] //= 32
    saved(images, tmp_path / "all")
    saved(images[:1], tmp_path / "dark")
    scan = outvote.scan(tmp_path / "all", save=tmp_path / "m")
    assert_allclose(outvote.score(tmp_path / "m", tmp_path / "dark").scores, scan.scores[:1])


def test_every_page_of_a_tiff_is_an_image(tmp_path):
    first, *others = map(Image.fromarray, RINGS[1:])
    first.save(tmp_path / "stack.tif", save_all=True, append_images=others)
    Image.fromarray(RINGS[0]).save(tmp_path / "alone.tif")
    scan = outvote.scan(tmp_path, output=tmp_path / "out.csv", report=tmp_path / "r.html")
    assert_allclose(scan.scores, outvote.scan(RINGS).scores)
    oddest = pl.read_csv(tmp_path / "out.csv").filter(outlier_rank=1)
    assert oddest.select("path", "page").row(0) == ("stack.tif", 39)
