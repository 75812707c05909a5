"""How a table writes its numbers and dates."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import polars as pl

from outvote.core.record import Record
from outvote.core.validation import check_choice
from outvote.table.numbers import Decimal, examined, find_decimal
from outvote.table.times import DateOrder, find_date_order


@dataclass(frozen=True)
class Spelling(Record):
    """None stands for what is not known, or does not matter."""

    decimal: Decimal | None = None
    date_order: DateOrder | None = None

    def __post_init__(self) -> None:
        if self.decimal is not None:
            check_choice("decimal", self.decimal, (".", ","))
        if self.date_order is not None:
            check_choice("date_order", self.date_order, ("dmy", "mdy"))

    def completed(
        self,
        numbers: Iterable[pl.Series],
        dates: Iterable[pl.Series],
        otherwise: Self | None = None,
    ) -> Self:
        """With what these columns show. Where they read both ways, `otherwise` or an error."""
        decimal, order = (otherwise.decimal, otherwise.date_order) if otherwise else (None, None)
        return type(self)(
            self.decimal or find_decimal(numbers, decimal),
            self.date_order or _date_order(list(dates), order),
        )


def _date_order(columns: list[pl.Series], otherwise: DateOrder | None) -> DateOrder | None:
    try:
        return find_date_order(map(examined, columns), otherwise)
    except ValueError:  # before the user is asked, every row is
        return find_date_order(columns, otherwise)
