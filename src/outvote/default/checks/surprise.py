"""The one currency of all checks, and the limit at which a cell is held to be wrong."""

import math

import numpy as np

FALSE_SHARE = 0.05  # of what is flagged, by chance; and so of the clean tables that get any flag
ORDINARY = 4.0  # the surprise of a value that needs no comment
_STEEPNESS = 3  # so that a value is rare enough at about a sixth of the root of the rows


def minority(rows: int) -> int:
    """So many rows that agree are a minority, not errors. Their share falls as a table grows."""
    return max(2, round(rows**0.5 / 2))


def limit_of(surprise: np.ndarray, columns: float, most: int | None = None) -> float:
    """Benjamini and Hochberg's rule, on a check's own share of the table's false alarms.

    The more cells are plainly wrong, the less it takes for the next one. That stops at `most`, by
    default a minority's count, since more would reach into the values that a tail is learnt from.
    """
    alone = math.log(max(len(surprise), 1) * columns / FALSE_SHARE)
    most = most or minority(len(surprise))
    if not len(highest := surprise[surprise > alone - math.log(most)]):
        return alone
    highest = -np.sort(-highest)[:most]
    limits = alone - np.log(np.arange(1, len(highest) + 1))
    return float(limits[highest > limits].min(initial=alone))


def rarity(count: np.ndarray, alike: np.ndarray, usual: np.ndarray, rows: int) -> np.ndarray:
    """Of a value that `count` rows have, where the rarest ordinary one has `usual`.

    `alike` rows have a value about as rare. No count can show a chance below one in the rows, so
    past the ordinary values the surprise goes on rising, as it does past the last of some numbers.
    """
    beyond = np.minimum(usual, 2 * minority(rows)) / np.maximum(count, 0.5)
    return np.log(rows / np.clip(alike, 0.5, rows)) + _STEEPNESS * np.log(np.maximum(beyond, 1))
