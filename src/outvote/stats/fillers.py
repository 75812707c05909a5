"""Numbers such as -999, which programs and people write for "no value"."""

import numpy as np

# All nines, and the ends of the types that programs keep numbers in.
_NINES = [
    (10**digits - 1) / 10**point for digits in range(2, 13) for point in range(min(3, digits - 1))
]
_ENDS = [2**bits - less for bits in (15, 16, 31, 32) for less in (0, 1)]
_FILLERS = np.unique([sign * float(each) for each in (*_NINES, *_ENDS) for sign in (-1, 1)])


def are_fillers(values: np.ndarray) -> np.ndarray:
    """Which values are written like one. Whether they are one depends on their column."""
    return _FILLERS.take(_FILLERS.searchsorted(values), mode="clip") == values
