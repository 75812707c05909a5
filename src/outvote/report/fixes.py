"""The fixes that a page offers, each standing for all the cells that a choice would reach."""

import json
from typing import Any

import polars as pl

from outvote.scanning.result import Scan
from outvote.wording.fixes import REPEAT

_MOST_FIXES, _MOST_NUMBERS = 200, 5
_LONGEST_FIX = 2000  # characters, since a text that is cut short would match no cell
_SUBJECT = "column", "value", "given"


class OfferedFixes:
    """
    Attributes
    ----------
    groups : list of dict
        Those with the most cells first: `column`, `value`, `given`, `new`, `reason`, `mark`,
        `count`, and the `numbers` of the first rows.
    total : int
        Of the groups, with those that there is no room for.
    """

    def __init__(self, scan: Scan) -> None:
        is_cell = pl.col("column").is_not_null()
        lines = scan.offered_fixes.with_columns(
            pl.when(is_cell).then(pl.col("value").str.strip_chars()),
            reason=pl.when(is_cell).then("reason").otherwise(pl.lit(REPEAT)),
        )
        groups = lines.group_by(_SUBJECT, maintain_order=True).agg(
            pl.first("new", "reason", "mark"),
            count=pl.len(),
            is_one=pl.col("new").n_unique() == 1,  # or else one choice could not stand for all
            numbers=pl.col("row").head(_MOST_NUMBERS) + 1,
        )
        size = pl.sum_horizontal(pl.col("value", "given", "new").str.len_chars())
        shown = groups.filter("is_one", size <= _LONGEST_FIX)
        shown = shown.sort("count", descending=True, maintain_order=True).head(_MOST_FIXES)
        self.total = len(groups)
        self.groups = [each | {"given": json.loads(each["given"])} for each in shown.to_dicts()]
        places = shown.select(_SUBJECT).with_row_index("place")
        self._lines = lines.join(places, on=_SUBJECT, how="left", nulls_equal=True)

    def of_rows(self, rows: list[int]) -> dict[tuple[int, str], dict[str, Any]]:
        """By row and column: the `new` text, the `mark`, and any `place` among the groups."""
        lines = self._lines.filter(pl.col("row").is_in(rows)).drop_nulls("column")
        return {(each["row"], each["column"]): each for each in lines.to_dicts()}
