"""Multiple testing."""

import numpy as np

FALSE_SHARE = 0.05  # of what is flagged, by chance; and so of the clean tables that get any flag


def minority(rows: int) -> int:
    """So many rows that agree are a group of their own. Their share falls as a table grows."""
    return max(2, round(rows**0.5 / 2))


def benjamini_hochberg(by_chance: np.ndarray, false_share: float = FALSE_SHARE) -> np.ndarray:
    """Which tests are rejected. Each is given by how many as extreme chance would give in all."""
    ordered = np.sort(by_chance)
    passing = ordered[ordered <= false_share * np.arange(1, len(ordered) + 1)]
    return by_chance <= passing.max(initial=-1)


def surprise_limit(surprise: np.ndarray, columns: float, most: int | None = None) -> float:
    """The surprise, or minus the log of a p-value, past which `benjamini_hochberg` rejects.

    The values are one of so many `columns` that share the false alarms. The limit stops falling at
    `most` rejections, by default a minority's count, since more would reach into the values that a
    tail is learnt from.
    """
    tests, most = max(len(surprise), 1) * columns, most or minority(len(surprise))
    alone = np.log(tests / FALSE_SHARE)
    highest = -np.sort(-surprise[surprise > alone - np.log(most)])[:most]
    return float(alone - np.log(max(benjamini_hochberg(tests * np.exp(-highest)).sum(), 1)))
