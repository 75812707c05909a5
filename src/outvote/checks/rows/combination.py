"""Which cells raise the score of a row in which no one cell is held to be wrong."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from outvote.checks.cells.model import CellModel, cell_values
from outvote.checks.evidence import WHOLE_ROW, Evidence, Scope
from outvote.operators.graph import Rows, feature
from outvote.table.kinds.category import Category
from outvote.table.schema import Schema

_SUSPECTS = 8  # features of a row that are tried for their effect on its score
_MOST_TOGETHER = 3
_MINOR = 0.25  # a cell that does less than this share of what the first does is left out


def rank_features(
    schema: Schema, cells: CellModel, judged: list[int], score: Any, rows: Rows
) -> list[tuple[int, ...]]:
    """For each row, the `judged` features whose usual value would lower its `score` most."""
    oddness = np.array([_oddness(schema, cells, index, rows) for index in judged])
    chosen = np.array(judged)[np.argsort(-oddness, axis=0, kind="stable")[:_SUSPECTS]]
    copies = rows.take(np.tile(np.arange(len(rows)), len(chosen)))
    mended = {}
    for index in np.unique(chosen).tolist():
        values = copies[feature(index)]
        mended[index] = np.where(chosen.ravel() == index, cells.middle(index), values).astype(
            values.dtype
        )
    drops = rows[score] - copies.replacing(mended)[score].reshape(chosen.shape)
    ranked = []
    for suspects, drop in zip(chosen.T, drops.T, strict=True):
        order = [i for i in np.argsort(-drop, kind="stable") if drop[i] > _MINOR * drop.max()]
        ranked.append(tuple(suspects[order[:_MOST_TOGETHER] or [0]].tolist()))
    return ranked


def combinations(
    schema: Schema, cells: CellModel, rows: Rows, ranked: dict[int, tuple[int, ...]]
) -> Iterator[Evidence]:
    """From the features to name for each of some rows."""
    alike: dict[tuple[int, ...], list[int]] = {}
    for row, indices in ranked.items():
        alike.setdefault(indices, []).append(row)
    for indices, places in alike.items():
        features = tuple(schema.features[index] for index in indices)
        columns = tuple(dict.fromkeys(each.column for each in features))
        facts = {
            "usual": [*map(cells.middle, indices)],
            "subject": columns[0] * (len(indices) == 1),
        }
        per_row = {"cells": cell_values(rows.take(np.array(places)), indices, features)}
        yield Evidence(
            Scope.ROW, WHOLE_ROW, columns, np.array(places), 1, "", features, facts, per_row
        )


def _oddness(schema: Schema, cells: CellModel, index: int, rows: Rows) -> np.ndarray:
    """About 1 for a cell at the edge of what is usual in its column."""
    read, values = schema.features[index], rows[feature(index)]
    if isinstance(read, Category):
        return np.log10(read.counts.max() / read.counts.clip(0.5))[values]
    if index not in cells.usual:
        return np.zeros(len(rows))
    usual, middle = cells.usual[index], cells.middle(index)
    with np.errstate(all="ignore"):
        reach = np.where(values > middle, usual[-2], usual[1]) - middle
        return np.nan_to_num(np.abs((values - middle) / reach), nan=0, posinf=1e3)
