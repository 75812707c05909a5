"""Finding equal rows in linear time."""

import numpy as np

from outvote.kernels.jit import kernel


def distinct_rows(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each distinct row first occurs, and for every row which of those it equals."""
    bits = np.add(X, 0.0, order="C", dtype=np.float64).view(np.uint64)  # adding turns -0 into 0
    table = np.full(2 << len(X).bit_length(), -1)
    first, inverse = np.empty(len(X), np.int64), np.empty(len(X), np.int64)
    return first[: _number_rows(bits, table, first, inverse)], inverse


@kernel
def _number_rows(
    bits: np.ndarray, table: np.ndarray, first: np.ndarray, inverse: np.ndarray
) -> int:
    count = 0
    for row in range(len(bits)):
        digest = np.uint64(0)
        for value in bits[row]:
            digest = (digest ^ value ^ (value >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
            digest ^= digest >> np.uint64(32)
        slot = np.int64(digest) & (len(table) - 1)
        while table[slot] >= 0:
            other, column = first[table[slot]], 0
            while column < bits.shape[1] and bits[other, column] == bits[row, column]:
                column += 1
            if column == bits.shape[1]:
                break
            slot = (slot + 1) & (len(table) - 1)
        if table[slot] < 0:
            table[slot], first[count] = count, row
            count += 1
        inverse[row] = table[slot]
    return count
