"""Collections of images."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any

import numpy as np
from PIL import Image

from outvote.images.pixels import check_images, is_image_array

Shape = tuple[int, int, int]  # height, width, and 1 or 3 channels
Levels = tuple[str, float, float]  # a type of pixel, and its values for black and white


class Images(ABC):
    """Images that are delivered in batches, at whatever size is asked for."""

    problems: dict[int, str]  # why each of those that were passed over could not be read

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def typical_shape(self) -> Shape: ...

    @abstractmethod
    def batches(self, shape: Shape) -> Iterator[np.ndarray]:
        """Arrays laid out (image, *shape), from 0 to 255."""

    @abstractmethod
    def thumbnail(self, index: int, side: int) -> Image.Image: ...


def are_images(X: Any) -> bool:
    return isinstance(X, Images) or is_image_array(X)


def conform(image: Image.Image, shape: Shape) -> np.ndarray:
    """An 8-bit image at that size and in those channels. Transparent parts become white."""
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    image = image.convert("L" if shape[2] == 1 else "RGB")
    return np.asarray(image.resize(shape[1::-1], Image.Resampling.BICUBIC, reducing_gap=3)).reshape(
        shape
    )


def white_level(highest: float, is_float: bool) -> float:
    """The value that stands for white, in pixels whose brightest is `highest`."""
    levels = (1, 255) if is_float else (1, 255, 4095, 65535)
    return next((level for level in levels if highest <= level), highest)


class ImageArray(Images):
    """An array of (rows, height, width, optional channels).

    The `levels` of training hold for later arrays of that type, so that no image's
    batch can change its reading.
    """

    def __init__(self, X: Any, levels: Levels | None = None) -> None:
        self._images = images = check_images(X)
        kind = "float" if images.dtype.kind == "f" else images.dtype.name
        if kind == "uint8":
            levels = kind, 0.0, 255.0
        elif levels is None or levels[0] != kind:
            white = white_level(float(images.max()), kind == "float")
            levels = kind, min(float(images.min()), 0), white
        self.levels, self.problems = levels, {}

    def __len__(self) -> int:
        return len(self._images)

    def thumbnail(self, index: int, side: int) -> Image.Image:
        alone = ImageArray(self._images[[index]], self.levels)
        return Image.fromarray(next(alone.batches((side, side, 3)))[0])

    def at_levels(self, levels: Levels | None) -> "ImageArray":
        return ImageArray(self._images, levels)

    def typical_shape(self) -> Shape:
        some = self._images[:: 1 + len(self) // 50]
        grey = some.shape[3] < 3 or bool((some[..., :3] == some[..., :1]).all())
        return some.shape[1], some.shape[2], 1 if grey else 3

    def batches(self, shape: Shape) -> Iterator[np.ndarray]:
        _, black, white = self.levels
        for start in range(0, len(self), 256):
            batch = self._images[start : start + 256]
            if batch.dtype != np.uint8:
                batch = (
                    ((batch.astype(float) - black) * (255 / (white - black)))
                    .round()
                    .clip(0, 255)
                    .astype(np.uint8)
                )
            if batch.shape[1:] != shape:
                planes = batch[..., 0] if batch.shape[3] == 1 else batch
                batch = np.stack([conform(Image.fromarray(each), shape) for each in planes])
            yield batch
