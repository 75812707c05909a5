"""A small table of orders with nothing wrong in it, and a way to spoil it."""

import numpy as np
import polars as pl

REGIONS = {"london": "south", "birmingham": "midlands", "glasgow": "scotland", "brighton": "south"}


def shop(rows, seed=0):
    rng = np.random.default_rng(seed)
    city = rng.choice([*REGIONS], rows)
    price, quantity = rng.lognormal(3, 0.3, rows).round(2), rng.integers(1, 6, rows)
    return pl.DataFrame(
        {
            "order": [f"O-{seed}{number:05}" for number in rng.permutation(rows)],
            "city": city,
            "region": [REGIONS[each] for each in city],
            "price": price,
            "quantity": quantity,
            "total": (price * quantity).round(2),
        }
    )


def with_cells(table, **columns):
    """Each column's new cells are given by row."""
    return table.with_columns(
        table[name].clone().scatter([*cells], pl.Series([*cells.values()]).cast(table[name].dtype))
        for name, cells in columns.items()
    )
