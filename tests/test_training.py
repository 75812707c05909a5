"""The planter changes just the cells that it names."""

import numpy as np
import polars as pl
import pytest

from training import planter, simulated


@pytest.mark.parametrize("seed", range(30))
def test_the_planted_cells_are_those_that_changed(seed):
    rng = np.random.default_rng(seed)
    made = simulated.simulate(rng, 200, 8)
    clean = pl.DataFrame(made.columns)
    dirty, planted = planter.plant(clean, made.decided, rng, True, seed % 2 == 0)
    changed = {(row, c.name) for c in clean for row in (c != dirty[c.name]).arg_true()}
    assert changed == set(planted)


def test_a_column_is_decided_by_a_key_or_by_other_numbers():
    rng = np.random.default_rng(0)
    town, (a, b, free) = rng.integers(30, size=400), rng.normal(size=(3, 400))
    columns = {"town": [f"t{t}" for t in town], "region": [f"r{t % 4}" for t in town]}
    table = pl.DataFrame(columns | {"a": a, "b": b, "sum": a + b, "free": free}).cast(pl.String)
    assert {"region", "sum"} <= planter.decided_columns(table) <= {"region", "sum", "a", "b"}
