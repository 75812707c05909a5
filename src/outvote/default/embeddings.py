"""Tables in which each row is an embedding."""

from typing import Any

import numpy as np
import polars as pl
from sklearn.utils.validation import check_array

from outvote.images.embedder import Vectors
from outvote.table.names import match_names
from outvote.table.numbers import find_decimal, parse_numbers
from outvote.table.table import Table


def read_embeddings(table: Table, names: list[str] | None) -> Vectors:
    """From the named columns, or from all."""
    data: Any = table.data
    if isinstance(data, pl.DataFrame):
        names = names or data.columns
        data = data[match_names(names, data.columns)]
        if data.width == 1 and data.dtypes[0].is_nested():
            data = data.to_series().to_list()
        else:
            decimal = (table.spelling and table.spelling.decimal) or find_decimal(data[:100], None)
            data = np.column_stack([parse_numbers(column, decimal) for column in data])
            if (gaps := ~np.isfinite(data).all(axis=0)).any():
                name = names[gaps.argmax()]
                raise ValueError(f"column {name!r} of the embeddings has a blank or a word")
    return Vectors(check_array(data, input_name="embeddings"), None, names)
