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
        return np.mean([network.apply(values) for network in self.networks], axis=0)


@cache
def learnt_weights() -> Weights:
    return Weights.read(files(__package__).joinpath(WEIGHTS_FILE).read_bytes())
