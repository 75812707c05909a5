"""Plants errors of everyday kinds in a table whose cells are all text."""

import re
from collections.abc import Collection

import numpy as np
import polars as pl
from numpy.random import Generator

from training.slips import (
    BLANKS,
    DATE,
    NUMBER,
    SHARED,
    SINGLE,
    SLIPS,
    SUBTLE,
    Column,
    log_uniform,
    pick,
)

MOST = {"filler": 0.45, "placeholder": 0.03}  # shares of a column, where they differ from the usual


def kinds_for(column: Column, is_simulated: bool, is_crowded: bool) -> dict[str, float]:
    """The kinds that suit the column, each with its weight."""
    filled, decided = column.filled, column.is_decided and len(column.counts) > 1
    is_full, counts = len(filled) == len(column.table), column.counts["count"]
    kinds = {
        "other_column": 1.0,
        "word": 0.9,
        "other_row": (3 + 3 * is_simulated) * decided,
        "placeholder": 0.1,
    }
    kinds["blank"] = (0.3 + 1.2 * is_simulated) * is_full
    if filled.str.contains(DATE).all():
        has_clock = filled.str.contains(r"[ T]\d\d:").all()
        return kinds | {
            "other_year": 2.5,
            "cut": 0.8,
            "other_format": 0.8,
            "default_date": 0.4,
            "typo": 0.3,
            "at_night": 5.0 * has_clock,
        }
    if filled.str.contains(NUMBER).all():
        low, high = column.numbers[[0, -1]]
        is_narrow = low > high / (200 if is_simulated else 6) > 0
        has_gap = (
            len(counts) > 30
            and np.diff(np.quantile(column.numbers, np.linspace(0.05, 0.95, 46))).max()
            > (high - low) / 6
        )
        kinds |= {"scale": 2.0, "far": 1.5, "filler": 0.9, "any_filler": 0.3, "digit_slip": 0.6}
        kinds |= {
            "zero": 0.7 * (is_narrow or decided / 2),
            "unit": 0.9 * (is_narrow or decided or (low > 0) / 5),
        }
        kinds |= {
            "multiple": 1.2 * decided + 0.3 * is_narrow,
            "off": decided * (1 + 2 * is_simulated),
        }
        return kinds | {"in_a_gap": 6.0 * (has_gap and is_simulated)}
    if is_crowded:
        return kinds
    kinds |= {"typo": 3.0, "typos": 0.3, "bad_character": 0.4, "cut": 1.1, "padded": 0.3}
    kinds |= {"lookalike": 0.15 + 0.6 * is_simulated, "garbled": 0.15 + 0.6 * is_simulated}
    kinds |= {
        "lost_mark": (0.5 + 2 * is_simulated) * filled.str.contains(r"[^\w ]").mean(),
        "variant": 1.8 * (counts[0] >= 15),
    }
    return kinds | {"foreign": (1 + 5 * is_simulated) * (counts[-1] >= 10)}


def plant(
    table: pl.DataFrame,
    decided: set[str],
    rng: Generator,
    is_simulated: bool = False,
    are_few: bool = False,
    crowded: Collection[str] = (),
) -> tuple[pl.DataFrame, dict[tuple[int, str], str]]:
    """The table with errors, and the kind of each by its row and column.

    If they `are_few`, each column has a handful, and mostly of the kinds that are hard to tell.
    No label of a `crowded` column is misspelt.
    """
    planted, changed = {}, []
    count = rng.integers(2, 8) if rng.random() < 0.9 else rng.integers(1, table.width + 1)
    count = min(count, rng.integers(1, table.width + 1)) if are_few else count
    for name in rng.permutation(table.columns)[:count].tolist():
        column = Column(table, name, name in decided, rng.integers(2**31))
        if not len(column.filled) or (2 * len(column.filled) < len(table) and rng.random() < 0.7):
            continue
        if column.filled.str.len_chars().median() > 80:
            continue
        kinds, cells = kinds_for(column, is_simulated, name in crowded), [*column.cells]
        weights = np.array([own * (1 + 4 * (are_few and k in SUBTLE)) for k, own in kinds.items()])
        for kind in rng.choice(
            [*kinds], pick(rng, [1] * 6 + [2, 3]), p=weights / weights.sum()
        ).tolist():
            for row, wrong in _mistakes(column, kind, rng, are_few):
                cells[row], planted[row, name] = wrong, kind
        changed.append(pl.Series(name, cells, pl.String))
    return table.with_columns(changed), planted


def _mistakes(column: Column, kind: str, rng: Generator, are_few: bool):
    touched = column.filled.unique().implode()
    if kind == "variant":
        common = column.counts.filter(pl.col("count") >= 15)["value"]
        touched = common[min(int(rng.geometric(0.6)) - 1, len(common) - 1)]
        touched = pl.Series([touched]).implode()
    rows = column.table[column.name].is_in(touched).arg_true().to_numpy()
    least = 0.01 if kind in SHARED and rng.random() < 0.8 else min(0.001, 0.5 / len(rows))
    count = np.ceil(len(rows) * log_uniform(rng, least, MOST.get(kind, 0.28)))
    count = min(count, rng.integers(1, 4 + len(rows) // 400)) if kind in SINGLE else count
    if (kind not in SHARED or kind == "zero") and rng.random() < (0.9 if are_few else 0.1):
        count = min(count, rng.integers(1, 6 + len(rows) // 300))
    if rng.random() < 0.05:  # one bad load
        start = rng.integers(len(rows) - count + 1)
        rows = rows[start : start + int(count)]
    seed = rng.integers(2**31)
    for row in rng.choice(rows, int(count), replace=False).tolist():
        cell, draws = column.cells[row], np.random.default_rng(seed) if kind in SHARED else rng
        wrong = (SLIPS | SHARED)[kind](cell, draws, column, row)
        is_blank = wrong.strip().lower() in BLANKS
        if is_blank == (kind == "blank") and not _is_same(wrong, cell):
            yield row, wrong


def _is_same(one: str, other: str) -> bool:
    if re.match(NUMBER, one) and re.match(NUMBER, other):
        return abs(float(one) - float(other)) <= 1e-9 * abs(float(other))
    return one.strip().lower() == other.strip().lower()


def retyped(table: pl.DataFrame, rng: Generator) -> pl.DataFrame:
    """With changes that are no errors: some cells of one column in another letter case."""
    cells = table[pick(rng, table.columns)]
    other = pick(rng, [cells.str.to_uppercase, cells.str.to_lowercase, cells.str.to_titlecase])()
    return table.with_columns(
        other.zip_with(pl.Series(rng.random(len(table)) < log_uniform(rng, 0.002, 0.4)), cells)
    )


def decided_columns(table: pl.DataFrame) -> set[str]:
    """Those that another column all but fixes, so that another row's value can be told."""
    table, found = table.head(2000), set()
    sizes = table.select(pl.all().n_unique()).row(0, named=True)
    for key in (name for name, size in sizes.items() if 1 < size < len(table) / 3.5):
        means = (
            table.group_by(key).agg(pl.all().n_unique()).drop(key).mean().row(0, named=True)
            if table.width > 1
            else {}
        )
        found |= {name for name, mean in means.items() if mean < 1.04}
    numbers = table.cast(pl.Float64, strict=False).select(pl.all().rank())
    numbers = pl.DataFrame(
        [each for each in numbers if 2 * each.count() > len(table) and each.n_unique() > 10]
    )
    if numbers.width > 1:
        ranks = numbers.fill_null(strategy="mean").to_numpy().T
        left = 1 / np.diag(np.linalg.inv(np.corrcoef(ranks) + 1e-6 * np.eye(len(ranks))))
        found |= {
            name
            for name, share in zip(numbers.columns, left, strict=True)
            if share < 0.05 and len(table) > 5 * len(ranks)
        }
    return found
