"""How often a healthy batch fails the gate, and what the gate adds to the time of scoring."""

from functools import partial

import numpy as np
import polars as pl
from common import header, row, seconds

import outvote
from outvote.checks.batches.gate import Gate
from outvote.scanning.run import TABLE_CHECKS

# Columns, rows in a batch, and batches.
CASES = [
    (3, 50, 200),
    (3, 2000, 100),
    (3, 1_000_000, 1),
    (30, 50, 100),
    (30, 2000, 40),
    (300, 50, 30),
    (300, 2000, 6),
]


def table(rows, width, seed):
    """Related, skewed, counted, patchy and labelled columns, in turn."""
    rng, columns, base = np.random.default_rng(seed), {}, None
    for index in range(width):
        base = rng.normal(size=rows) if index % 5 == 0 else base
        columns[f"c{index}"] = [
            lambda b=base: np.exp(b).round(2),
            lambda: np.char.add("k", rng.zipf(1.6, rows).astype(str)),
            lambda b=base: (3 * b + rng.normal(size=rows)).round(1),
            lambda: rng.poisson(1.5, rows),
            lambda: np.where(rng.random(rows) < 0.2, np.nan, rng.standard_t(4, rows)),
        ][index % 5]()
    return pl.DataFrame(columns)


def cost(model, batch):
    with_gate = seconds(partial(outvote.score, model, batch), 5)
    place = TABLE_CHECKS.index(Gate)
    TABLE_CHECKS.pop(place)
    without = seconds(partial(outvote.score, model, batch), 5)
    TABLE_CHECKS.insert(place, Gate)
    return with_gate / without


if __name__ == "__main__":
    header("Columns", "Rows", "Batches", "Failed", "Time with the gate, times that without")
    models = {width: outvote.Detector().fit(table(3000, width, 0)) for width in (3, 30, 300)}
    for width, rows, count in CASES:
        scans = (
            outvote.score(models[width], table(rows, width, 1 + seed)) for seed in range(count)
        )
        failed = sum(not scan.passed for scan in scans)
        row(width, rows, count, failed, cost(models[width], table(rows, width, 1)))
