"""How often rows, and values, would repeat by mere chance."""

from collections.abc import Mapping

import numpy as np
import polars as pl

_COMPARED_COLUMNS = 12  # the most varied. More would only make a coincidence less likely still.
_FINE, _REACH = 20, 3  # a number with more values has neighbours, and so many steps count as near
_COMPARED_ROWS = 30_000


class Coincidence:
    """The chance that two rows agree, by their values' counts and how the columns go together."""

    def __init__(self, sample: pl.DataFrame, steps: Mapping[str, float]) -> None:
        """`steps` has the numeric columns, each with the finest difference that it shows."""
        self._rows = len(sample)
        varied = sorted(sample, key=lambda column: -column.n_unique())[:_COMPARED_COLUMNS]
        self._counts = {column.name: column.rename("value").value_counts() for column in varied}
        some = pl.DataFrame(varied).gather_every(1 + len(sample) // _COMPARED_ROWS)
        self.usual = self._independent(some, np.ones(len(some)))
        self.measured = max(_by_other_values(some), _by_next_values(some.unique(), steps))
        self._dependence = max(self.measured / max(self.usual.mean(), 1e-300), 1)
        self.usual *= self._dependence

    def of(self, rows: pl.DataFrame, copies: np.ndarray) -> np.ndarray:
        """For rows with so many `copies`, which are no evidence that their values are common."""
        return self._independent(rows, copies) * self._dependence

    def _independent(self, rows: pl.DataFrame, copies: np.ndarray) -> np.ndarray:
        chances = np.ones(len(rows))
        for name, counted in self._counts.items():
            counts = counted["count"].to_numpy()
            found = rows.select(value=name).join(
                counted, "value", "left", nulls_equal=True, maintain_order="left"
            )
            others = found["count"].fill_null(0).to_numpy() - copies
            # Good and Turing's estimate, for a value that no other row has.
            lone = (2 * (counts == 2).sum() + 1) / ((counts == 1).sum() + 1)
            own = np.where(others > 0, others, min(lone, 1)) / self._rows
            chances *= np.where(_are_blank(rows[name]), 1, own)  # to lack the same is no likeness
        return chances


def _are_blank(cells: pl.Series) -> np.ndarray:
    return (cells.fill_nan(None) if cells.dtype.is_float() else cells).is_null().to_numpy()


def _by_other_values(rows: pl.DataFrame) -> float:
    """Pairs that agree in all but one column show how many would agree in that one too."""
    pairs, same, chances = len(rows) * (len(rows) - 1) / 2, _pairs(rows.hash_rows()), [0.0]
    for column in rows if rows.width > 1 and pairs else ():
        alike = _pairs(column) / pairs
        if alike < 1:
            near = _pairs(rows.drop(column.name).hash_rows()) - same
            chances.append(near / pairs * alike / (1 - alike))
    return max(chances)


def _by_next_values(rows: pl.DataFrame, steps: Mapping[str, float]) -> float:
    """Pairs whose numbers all but agree, and whose other cells do, show how many would agree."""
    fine = [name for name in rows.columns if name in steps and rows[name].n_unique() > _FINE]
    if not fine or len(rows) < 2:
        return 0.0
    chances = []
    for name in fine[:2]:
        ordered = rows.sort(
            pl.struct(pl.exclude(fine)).hash() if len(fine) < rows.width else pl.col(name), name
        )
        gaps = [(pl.col(own) - pl.col(own).shift()).abs() / steps[own] for own in fine]
        same = [
            pl.col(own).eq_missing(pl.col(own).shift()) for own in rows.columns if own not in fine
        ]
        is_next = gaps[fine.index(name)].is_between(0.5, _REACH + 0.5)
        near = ordered.select(
            pl.all_horizontal(is_next, *same, *(gap < 10 * _REACH for gap in gaps))
        )
        share = int(near.to_series().sum()) / len(rows)
        chances.append(-np.log1p(-min(share, 0.99)) / _REACH / (len(rows) - 1))
    return max(chances)


def repeats_by_chance(text: pl.Series) -> float:
    """How many pairs of these values would be equal, given those that differ at just one end."""
    distinct, expected = text.drop_nulls().unique(), [0.0]
    for own in (distinct, distinct.str.reverse()) if len(distinct) > 1 else ():
        alike = _pairs(own.str.head(1)) / (len(own) * (len(own) - 1) / 2)
        if alike < 1:
            expected.append(_pairs(own.str.slice(1)) * alike / (1 - alike))
    return max(expected)


def _pairs(values: pl.Series) -> float:
    counts = values.rename("value").value_counts()["count"].to_numpy().astype(float)
    return float(counts @ (counts - 1) / 2)
