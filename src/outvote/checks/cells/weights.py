"""What the combiner has learnt. `python -m training` makes it."""

import json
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


@dataclass(frozen=True, eq=False)
class Weights(Record):
    """The trees are quick, and dismiss most cells. The network judges the others.

    It has two outputs, both log odds: that the cell is wrong, and that either it or one of the
    cells which it disagrees with is. When a sum is broken, only the second can be high.
    """

    names: list[str]  # of the measurements. The network has the cell's context after them.
    screen: Trees
    network: Network | None  # without one, the trees' sum is the log odds

    @classmethod
    def read(cls, content: bytes) -> Self:
        arrays = load(content)

        def part(kind: Any) -> Any:
            return kind(*(arrays[f"{kind.__name__}.{each.name}"] for each in fields(kind)))

        return cls(json.loads(arrays["names"].tobytes()), part(Trees), part(Network))

    def write(self) -> bytes:
        arrays = {"names": np.frombuffer(json.dumps(self.names).encode(), np.uint8)}
        for part in filter(None, (self.screen, self.network)):
            arrays |= {
                f"{type(part).__name__}.{f.name}": getattr(part, f.name) for f in fields(part)
            }
        return save(arrays)

    def log_odds(self, values: np.ndarray) -> np.ndarray:
        """Of cells without their context. It is minus infinity for those that are dismissed."""
        found = self.screen.apply(values)
        if self.network and len(passed := np.flatnonzero(np.isfinite(found))):
            found[passed] = self.network.apply(values[passed])[:, 0]
        return found


@cache
def learnt_weights() -> Weights:
    return Weights.read(files(__package__).joinpath(WEIGHTS_FILE).read_bytes())
