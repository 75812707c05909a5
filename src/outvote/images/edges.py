"""Images by the directions of their edges, which shifting or thickening a shape hardly changes."""

from dataclasses import dataclass

import numpy as np

from outvote.core.record import Record
from outvote.kernels.jit import inline, kernel


@dataclass(frozen=True, eq=False)
class Edges(Record):
    """Histograms of oriented gradients (Dalal and Triggs, 2005), pooled softly over a grid."""

    cells: int = 7  # along each side
    directions: int = 8
    blur: float = 0.6  # in cells

    def apply(self, images: np.ndarray) -> np.ndarray:
        """From (image, height, width, channel). Roots keep strong edges from drowning the rest."""
        down, across = (self._pooling(side) for side in images.shape[1:3])
        each = len(down), len(across), images.shape[3], max(self.directions, 1)
        sums = np.zeros((len(images), *each))
        _pool_gradients(np.require(images, np.float32, ["C", "W"]), down, across, sums)
        return np.sqrt(sums.reshape(len(images), -1))

    def _pooling(self, side: int) -> np.ndarray:
        centres = (np.arange(self.cells) + 0.5) * side / self.cells - 0.5
        distances = (np.arange(side) - centres[:, None]) * self.cells / side
        return np.exp(-0.5 * (distances / self.blur) ** 2)


@inline
def _pixel(image: np.ndarray, y: int, x: int, channel: int) -> float:
    """Outside the picture is black, so that its border shows how bright it is."""
    return image[y, x, channel] if 0 <= y < len(image) and 0 <= x < image.shape[1] else 0.0


@kernel
def _pool_gradients(
    images: np.ndarray, down: np.ndarray, across: np.ndarray, sums: np.ndarray
) -> None:
    count, height, width, channels = images.shape
    directions = sums.shape[4]
    line = np.empty((len(across), channels, directions))
    for index in range(count):
        image = images[index]
        for y in range(height):
            line[:] = 0
            for x in range(width):
                for c in range(channels):
                    dy = _pixel(image, y + 1, x, c) - _pixel(image, y - 1, x, c)
                    dx = _pixel(image, y, x + 1, c) - _pixel(image, y, x - 1, c)
                    if dx or dy:
                        place = (np.arctan2(dy, dx) / (2 * np.pi) + 1) * directions
                        length, part = np.hypot(dx, dy), place - int(place)
                        before, after = int(place) % directions, (int(place) + 1) % directions
                        for cell in range(len(across)):
                            weight = across[cell, x] * length
                            line[cell, c, before] += weight * (1 - part)
                            line[cell, c, after] += weight * part
            flat = line.ravel()
            for cell in range(len(down)):
                own = sums[index, cell].ravel()
                for place in range(len(flat)):
                    own[place] += down[cell, y] * flat[place]
