"""Collections of images, and the choice of how to turn them into vectors."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image

from outvote.core.extras import require_extra
from outvote.core.progress import progress
from outvote.core.record import Record
from outvote.features.pixels import check_images

Shape = tuple[int, int, int]  # height, width, and 1 or 3 channels
Levels = tuple[str, float, float]  # a type of pixel, and its values for black and white
DEFAULT_NETWORK = "facebook/dinov2-small"
_SMALL_SIDE = 64  # grey images up to this size are compared by their pixels
_PIXEL_SIDE = 32


class Images(ABC):
    """Images that are delivered in batches, at whatever size is asked for."""

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def typical_shape(self) -> Shape: ...

    @abstractmethod
    def batches(self, shape: Shape) -> Iterator[np.ndarray]:
        """Arrays laid out (image, *shape), from 0 to 255."""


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
        self.levels = levels

    def __len__(self) -> int:
        return len(self._images)

    def subset(self, rows: list[int]) -> "ImageArray":
        return ImageArray(self._images[rows], self.levels)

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


@dataclass(frozen=True, eq=False)
class Embedder(Record):
    """Images to vectors: their pixels at one size, or the features of a pretrained `network`."""

    shape: Shape
    network: str | None = None
    levels: Levels | None = None  # if trained on an array

    def __post_init__(self) -> None:
        if len(self.shape) != 3 or not all(1 <= size <= 1024 for size in self.shape):
            raise ValueError(f"no images have the shape {self.shape}")

    def embed(self, images: Images) -> np.ndarray:
        def counted() -> Iterator[np.ndarray]:
            for batch in images.batches(self.shape):
                yield batch
                advance(len(batch))

        with progress("Reading images", len(images)) as advance:
            if self.network is None:
                vectors = [batch.reshape(len(batch), -1) for batch in counted()]
            else:
                require_extra("vision", f"This model's network, {self.network},")
                from outvote.features.vision import load_network

                vectors = list(map(load_network(self.network).features, counted()))
        if not vectors:
            raise ValueError("none of the images could be read")
        return np.concatenate(vectors)


def choose_embedder(images: Images, embedding: str) -> Embedder:
    height, width, channels = images.typical_shape()
    levels = images.levels if isinstance(images, ImageArray) else None
    small = max(height, width) <= _SMALL_SIDE
    if embedding == "pixels" or (embedding == "auto" and small and channels == 1):
        shrink = min(1, _PIXEL_SIDE / (height * width) ** 0.5)
        height, width = (int(np.clip(round(side * shrink), 1, 1024)) for side in (height, width))
        return Embedder((height, width, channels), None, levels)
    pixels = ", or compare raw pixels, which is poor on photographs, with --embedding pixels"
    require_extra("vision", "Scoring photographs", pixels)
    from outvote.features.vision import load_network

    name = DEFAULT_NETWORK if embedding == "auto" else embedding
    side = load_network(name).side(small)
    return Embedder((side, side, 3), name, levels)
