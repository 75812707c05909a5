"""What the combiner has learnt. `python -m training` makes it."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from functools import cache
from importlib.resources import files
from typing import Any, Self

import numpy as np
from safetensors.numpy import load, save

from outvote.core.record import Record
from outvote.operators.network import Network
from outvote.operators.trees import Trees

WEIGHTS_FILE = "weights.safetensors"
FLOOR = -7.0  # log odds of a cell that is not suspected, and the least of any
_BATCH = 1024


@dataclass(frozen=True, eq=False)
class Weights(Record):
    """The trees are quick, and dismiss most cells. The mean of a few networks judges the others.

    Each has two outputs, both log odds: that the cell is wrong, and that either it or one of the
    cells which it disagrees with is. When a sum is broken, only the second can be high.
    """

    names: list[str]  # of the measurements. A network has the cell's context after them.
    screen: Trees
    networks: list[Network]  # without any, the trees' sum is the log odds

    @classmethod
    def read(cls, content: bytes) -> Self:
        arrays = load(content)

        def part(kind: Any, place: int) -> Any:
            return kind(*(arrays[f"{place}.{each.name}"] for each in fields(kind)))

        count = sum(name.endswith(".bias") for name in arrays)
        networks = [part(Network, place) for place in range(1, count + 1)]
        return cls(json.loads(arrays["names"].tobytes()), part(Trees, 0), networks)

    def write(self) -> bytes:
        arrays = {"names": np.frombuffer(json.dumps(self.names).encode(), np.uint8)}
        for place, part in enumerate([self.screen, *self.networks]):
            arrays |= {f"{place}.{each.name}": getattr(part, each.name) for each in fields(part)}
        return save(arrays)

    def passes(self, values: np.ndarray) -> np.ndarray:
        """Which cells the screen does not dismiss."""
        return np.isfinite(self.screen.apply(values))

    def log_odds(self, cells: Sequence[np.ndarray], each: Callable = map) -> list[np.ndarray]:
        """Both outputs for each matrix of cells, with or without context. `each` is like `map`."""
        if not cells or not self.networks:
            return [self.screen.apply(own)[:, None].repeat(2, axis=1) for own in cells]
        # A column may have a single cell, so they go through the network together.
        joined, ends = np.concatenate(cells), np.cumsum([*map(len, cells)])
        batches = np.array_split(joined, 1 + len(joined) // _BATCH)
        return np.split(np.concatenate([*each(self._mean, batches)]), ends[:-1])

    def _mean(self, values: np.ndarray) -> np.ndarray:
        found = self.networks[0].apply(values)
        # About half of the cells are so plainly right that a second opinion changes nothing.
        doubted = np.flatnonzero(found.max(axis=1) > FLOOR)
        others = [network.apply(values[doubted]) for network in self.networks[1:]]
        found[doubted] = np.mean([found[doubted], *others], axis=0)
        return found


@cache
def learnt_weights() -> Weights:
    return Weights.read(files(__package__).joinpath(WEIGHTS_FILE).read_bytes())
