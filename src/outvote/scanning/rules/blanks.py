"""An input in which the values that its owner declares to mean "missing" are blank."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from outvote.core.seeds import Seed
from outvote.io.source import Sample, Source
from outvote.io.style import Style
from outvote.table.numbers import parse_numbers
from outvote.table.spelling import Spelling
from outvote.table.text import as_levels
from outvote.table.times import parse_times

BLANKS = "blanks"  # in a detector's memory


def is_among(column: pl.Series, values: Sequence[str]) -> np.ndarray:
    """For each cell, whether it is one of these labels, numbers or dates, however it is written."""
    distinct, wanted = column.unique(), pl.Series(values, dtype=pl.String)
    found = as_levels(distinct).is_in(as_levels(wanted).implode()).fill_null(False).to_numpy()
    numbers = wanted.cast(pl.Float64, strict=False).drop_nulls().to_numpy()
    if len(numbers := numbers[np.isfinite(numbers)]) and not column.dtype.is_temporal():
        numbers = numbers.astype(np.float32 if column.dtype == pl.Float32 else float)
        found = found | np.isin(parse_numbers(distinct, "."), numbers)
    if dates := [each for each in values if re.match(r"\d{4}-\d\d-\d\d", each)]:
        moments = parse_times(pl.Series(dates), "dmy")
        read = [parse_times(distinct, order) for order in ("dmy", "mdy")]
        found = found | np.isin(read, moments[np.isfinite(moments)]).any(axis=0)
    return column.is_in(distinct.filter(found).implode()).fill_null(False).to_numpy()


class Blanked(Source):
    """What a detector is shown. Outputs are made from the source itself, and keep its values."""

    def __init__(self, source: Source, blanks: Mapping[str, Sequence[str]]) -> None:
        super().__init__(source.name, source.paths)
        self._source, self.audience = source, source.audience
        self._blanks = {name.strip().casefold(): values for name, values in blanks.items()}

    @property
    def style(self) -> Style:
        return self._source.style

    def parts(self) -> Iterator[pl.DataFrame]:
        return map(self._blanked, self._source.parts())

    def sample(self, seed: Seed, spelling: Spelling | None) -> Sample:
        cells, data, total = self._source.sample(seed, spelling)
        if data is not cells:
            raise ValueError(f"{self.name}: rules are for tables")

        def count_all(names: list[str]) -> list[pl.DataFrame]:
            pairs = zip(names, cells.count_all(names), strict=True)
            return [own.with_columns(self._column(name, own["value"])) for name, own in pairs]

        counter = count_all if cells.count_all else None
        table = replace(cells, data=self._blanked(cells.frame()), count_all=counter)
        return Sample(table, table, total)

    def _blanked(self, part: pl.DataFrame) -> pl.DataFrame:
        return pl.DataFrame([self._column(each.name, each) for each in part])

    def _column(self, name: str, cells: pl.Series) -> pl.Series:
        if not (values := self._blanks.get(name.strip().casefold())):
            return cells
        return cells.zip_with(pl.Series(~is_among(cells, values)), cells.clear(len(cells)))
