"""Turning images into vectors."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from outvote.core.extras import require_extra
from outvote.core.progress import progress
from outvote.core.record import Record
from outvote.images.collections import ImageArray, Images, Levels, Shape

DEFAULT_NETWORK = "facebook/dinov2-small"
_SMALL_SIDE = 64  # grey images up to this size are compared by their pixels
_PIXEL_SIDE = 32


@dataclass(frozen=True, eq=False)
class Embedder(Record):
    """Images to vectors: their pixels at one size, or the features of a pretrained `network`."""

    shape: Shape
    network: str | None = None
    levels: Levels | None = None  # if trained on an array, or on files of over 8 bits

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
                from outvote.images.vision import load_network

                vectors = list(map(load_network(self.network).features, counted()))
        if not vectors:
            raise ValueError("none of the images could be read")
        return np.concatenate(vectors)


def choose_embedder(images: Images, embedding: str) -> Embedder:
    height, width, channels = images.typical_shape()
    levels = images.levels
    small = max(height, width) <= _SMALL_SIDE
    if embedding == "pixels" or (embedding == "auto" and small and channels == 1):
        shrink = min(1, _PIXEL_SIDE / (height * width) ** 0.5)
        height, width = (int(np.clip(round(side * shrink), 1, 1024)) for side in (height, width))
        return Embedder((height, width, channels), None, levels)
    pixels = ", or compare raw pixels, which is poor on photographs, with --embedding pixels"
    require_extra("vision", "Scoring photographs", pixels)
    from outvote.images.vision import load_network

    name = DEFAULT_NETWORK if embedding == "auto" else embedding
    side = load_network(name).side(small)
    return Embedder((side, side, 3), name, levels)


@dataclass(frozen=True)
class Vectors:
    """Images or embeddings as they are scored. Passing these on spares a pass through a network."""

    data: np.ndarray
    embedder: Embedder | None  # None for the user's own embeddings
    names: list[str] | None = None  # of the columns that those came from

    @classmethod
    def of_images(cls, X: Any, embedding: str | Embedder) -> Self:
        """By a fitted model's embedder, or by the one that suits the images."""
        levels = None if isinstance(embedding, str) else embedding.levels
        images = X if isinstance(X, Images) else ImageArray(X)
        if levels:
            images = images.at_levels(levels)
        embedder = choose_embedder(images, embedding) if isinstance(embedding, str) else embedding
        return cls(embedder.embed(images), embedder)

    def __len__(self) -> int:
        return len(self.data)

    def __getitem__(self, rows: np.ndarray | slice) -> Self:
        return type(self)(self.data[rows], self.embedder, self.names)

    @property
    def width(self) -> int:
        return self.data.shape[1]

    @property
    def are_pixels(self) -> bool:
        return self.embedder is not None and self.embedder.network is None

    def images(self) -> np.ndarray:
        assert self.embedder is not None
        return self.data.reshape(len(self), *self.embedder.shape)
