"""Images as a source: files that are decoded a batch at a time, or an array."""

import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl
from PIL import Image, ImageOps

from outvote.core.parallel import parallel_map
from outvote.core.seeds import Seed
from outvote.images.collections import ImageArray, Images, Shape, conform, white_level
from outvote.io.source import Sample, Source
from outvote.table.spelling import Spelling
from outvote.table.table import Table

IMAGE_SUFFIXES = {".png", ".jpg", ".jpeg", ".webp", ".tif", ".tiff", ".bmp"}
MAX_PIXELS = 120_000_000
_FORMATS = ["PNG", "JPEG", "WEBP", "TIFF", "BMP"]
_BATCH, _PER_TASK, _EXAMINED = 256, 16, 100


def open_image(path: Path, side: int) -> tuple[Image.Image, tuple[int, int]]:
    """The image upright and in 8 bits, decoded to no less than `side`; and its true size."""
    with Image.open(path, formats=_FORMATS) as file:
        if (size := file.size)[0] * size[1] > MAX_PIXELS:
            raise Image.DecompressionBombError
        file.draft(None, (side, side))
        image = ImageOps.exif_transpose(file)
    if image.mode.startswith(("I", "F")):  # Pillow's own conversion clips these at 255
        pixels = np.nan_to_num(np.asarray(image, np.float32))
        pixels *= 255 / white_level(float(pixels.max()), image.mode == "F")
        image = Image.fromarray(pixels.round().clip(0, 255).astype(np.uint8))
    return image, size


class ImageFiles(Images):
    """`batches` passes over files that cannot be read, and leaves their causes in `problems`."""

    def __init__(self, paths: list[Path]) -> None:
        self.paths = paths
        self.problems = {}
        warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)

    def __len__(self) -> int:
        return len(self.paths)

    def typical_shape(self) -> Shape:
        shapes = []
        for index in range(0, len(self), 1 + len(self) // _EXAMINED):
            if opened := self._open(index, 64):
                image, (width, height) = opened
                pixels = conform(image, (16, 16, 3))
                shapes.append((height, width, 3 if (pixels != pixels[..., :1]).any() else 1))
        if not shapes:
            index, cause = next(iter(self.problems.items()))
            raise ValueError(f"none of the images could be read; {self.paths[index]} is {cause}")
        height, width, channels = np.sort(shapes, axis=0)[len(shapes) // 2].tolist()
        return height, width, channels

    def batches(self, shape: Shape) -> Iterator[np.ndarray]:
        def decode(start: int) -> list[np.ndarray]:
            indices = range(start, min(start + _PER_TASK, len(self)))
            opened = (self._open(index, 2 * max(shape[:2])) for index in indices)
            return [conform(each[0], shape) for each in opened if each]

        for start in range(0, len(self), _BATCH):
            starts = range(start, min(start + _BATCH, len(self)), _PER_TASK)
            if images := [each for some in parallel_map(decode, starts, None) for each in some]:
                yield np.stack(images)

    def thumbnail(self, index: int, side: int) -> Image.Image:
        image = open_image(self.paths[index], side)[0]
        shrink = side / max(image.size)
        width, height = (max(1, round(length * shrink)) for length in image.size)
        return Image.fromarray(conform(image, (height, width, 3)))

    def _open(self, index: int, side: int) -> tuple[Image.Image, tuple[int, int]] | None:
        try:
            return open_image(self.paths[index], side)
        except Image.DecompressionBombError:
            self.problems[index] = f"too large: over {MAX_PIXELS:,} pixels"
        except Image.UnidentifiedImageError:
            self.problems[index] = "unreadable: not a PNG, JPEG, WebP, TIFF or BMP image"
        except Exception as error:  # Pillow's decoders raise many kinds
            self.problems[index] = f"unreadable: {getattr(error, 'strerror', None) or error}"
        return None


class ImageSource(Source):
    """Its table has a row for each image: a path or a number, and any label."""

    noun = "image"

    def __init__(self, name: str, paths: list[Path], images: Images, frame: pl.DataFrame) -> None:
        super().__init__(name, paths)
        self._images, self._frame = images, frame
        self.naming_columns = ["path"] if "path" in frame.columns else []

    @classmethod
    def of_array(cls, name: str, paths: list[Path], X: Any, y: Any = None) -> Self:
        frame = pl.DataFrame({"image": np.arange(1, len(X) + 1)} | ({} if y is None else {"y": y}))
        return cls(name, paths, ImageArray(X), frame)

    @property
    def problems(self) -> dict[int, str]:
        return dict(sorted(self._images.problems.items()))

    def parts(self) -> Iterator[pl.DataFrame]:
        yield self._frame

    def sample(self, seed: Seed, spelling: Spelling | None) -> Sample:
        return Sample(Table(self._frame), self._images, len(self._frame))

    def thumbnail(self, row: int, side: int) -> Image.Image:
        return self._images.thumbnail(row, side)
