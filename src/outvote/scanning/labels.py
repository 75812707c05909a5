"""Known outliers, which are only ever used to report accuracy."""

from typing import NamedTuple

import numpy as np
import polars as pl

from outvote.table.names import match_names
from outvote.table.text import as_levels

_RARE_SHARE = 0.1


class Label(NamedTuple):
    """A column, and the values that mark outliers if the user named them."""

    column: str
    values: tuple[str, ...] = ()

    @classmethod
    def parse(cls, text: str, columns: list[str]) -> "Label":
        """From `COLUMN` or `COLUMN=VALUE,VALUE`."""
        name, _, values = (text, "", "") if text in columns else text.partition("=")
        return cls(match_names([name], columns)[0], tuple(values.split(",")) if values else ())

    def truth(self, cells: pl.Series) -> tuple[np.ndarray, list[str]]:
        """1 for an outlier, 0 for an inlier and NaN for no label; and the outliers' values.

        Unless named, they are 1 or true where the only other value is 0 or false. Otherwise they
        are the rarest values, as many as make up a tenth of the rows.
        """
        distinct = cells.cast(pl.String).rename("cell").value_counts()
        distinct = distinct.with_columns(level=as_levels(distinct["cell"]))
        counts = (
            distinct.drop_nulls("level")
            .group_by("level")
            .agg(pl.sum("count"))
            .sort("count", "level")
        )
        levels = counts["level"].to_list()
        if self.values:
            chosen = as_levels(pl.Series(self.values)).to_list()
        elif set(levels) in ({"0", "1"}, {"false", "true"}):
            chosen = [max(levels)]
        else:
            within = counts["count"].cum_sum() <= _RARE_SHARE * int(counts["count"].sum())
            chosen = levels[: max(1, int(within.sum()))]
        if not set(chosen) & set(levels) or set(levels) <= set(chosen):
            raise ValueError(
                f"the label {self.column!r} must mark some rows as outliers, but not all"
            )
        marks = distinct["level"].is_in(chosen).cast(pl.Float32)
        return cells.cast(pl.String).replace_strict(distinct["cell"], marks).to_numpy(), chosen


class Accuracy(NamedTuple):
    label: str
    outlier_values: list[str]
    auroc: float
    average_precision: float


def measure(label: Label, cells: pl.Series, scores: np.ndarray) -> Accuracy:
    from sklearn.metrics import average_precision_score, roc_auc_score

    truth, values = label.truth(cells)
    known = ~np.isnan(truth + scores)
    pair = truth[known], scores[known]
    return Accuracy(
        label.column, values, float(roc_auc_score(*pair)), float(average_precision_score(*pair))
    )
