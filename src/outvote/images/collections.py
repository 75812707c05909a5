"""Collections of images."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from PIL import Image

from outvote.images.pixels import check_images, is_image_array

Shape = tuple[int, int, int]  # height, width, and 1 or 3 channels
Levels = tuple[str, float, float]  # a type of pixel, and its values for black and white

EXAMINED = 100  # images that stand for a collection
_WHITES = (1.0, 255.0, 4095.0, 65535.0)
_OVERSHOOT = 1.1  # that filters and resampling leave above white
_SPARED_PIXELS, _SPARED_IMAGES = 0.002, 0.1  # the shares that may lie beyond black or white


class Images(ABC):
    """Images that are delivered in batches, at whatever size is asked for."""

    problems: dict[int, str]  # why each of those that were passed over could not be read
    levels: Levels | None  # None if the images themselves say what is white

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def at_levels(self, levels: Levels) -> "Images":
        """Training's levels hold for later images of that type, so no batch changes a reading."""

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
    image = image.resize(shape[1::-1], Image.Resampling.BICUBIC, reducing_gap=3)
    return np.asarray(image).reshape(shape)


def pixel_kind(pixels: np.ndarray) -> str:
    return "float" if pixels.dtype.kind == "f" else pixels.dtype.name


def find_levels(examples: Sequence[np.ndarray]) -> Levels:
    """Black and white for images of one type, which neither a few pixels nor a few images move."""
    kind = pixel_kind(examples[0])
    if kind == "uint8":
        return kind, 0.0, 255.0
    for spared in (_SPARED_PIXELS, 0):  # in a dark field, the few bright pixels are the picture
        ends = np.array(
            [np.quantile(each.astype(float), [spared, 1 - spared]) for each in examples]
        )
        dark = float(np.quantile(ends[:, 0], _SPARED_IMAGES, method="higher"))
        bright = float(np.quantile(ends[:, 1], 1 - _SPARED_IMAGES, method="lower"))
        if bright > (black := min(dark, 0.0)):
            usual = (white for white in _WHITES if white / 16 < bright <= _OVERSHOOT * white)
            return kind, black, next(usual, bright)
    return kind, black, black + 1


def to_bytes(pixels: np.ndarray, levels: Levels) -> np.ndarray:
    _, black, white = levels
    scaled = (pixels.astype(float) - black) * (255 / (white - black))
    return scaled.round().clip(0, 255).astype(np.uint8)


class ImageArray(Images):
    """An array of (rows, height, width, optional channels)."""

    levels: Levels

    def __init__(self, X: Any, levels: Levels | None = None) -> None:
        self._images = images = check_images(X)
        if levels is None or levels[0] != pixel_kind(images):
            levels = find_levels(list(images[:: 1 + len(images) // EXAMINED]))
        self.levels, self.problems = levels, {}

    def __len__(self) -> int:
        return len(self._images)

    def thumbnail(self, index: int, side: int) -> Image.Image:
        alone = ImageArray(self._images[[index]], self.levels)
        return Image.fromarray(next(alone.batches((side, side, 3)))[0])

    def at_levels(self, levels: Levels) -> "ImageArray":
        return ImageArray(self._images, levels)

    def typical_shape(self) -> Shape:
        some = self._images[:: 1 + len(self) // 50]
        grey = some.shape[3] < 3 or bool((some[..., :3] == some[..., :1]).all())
        return some.shape[1], some.shape[2], 1 if grey else 3

    def batches(self, shape: Shape) -> Iterator[np.ndarray]:
        for start in range(0, len(self), 256):
            batch = self._images[start : start + 256]
            if batch.dtype != np.uint8:
                batch = to_bytes(batch, self.levels)
            if batch.shape[1:] != shape:
                planes = batch[..., 0] if batch.shape[3] == 1 else batch
                batch = np.stack([conform(Image.fromarray(each), shape) for each in planes])
            yield batch
