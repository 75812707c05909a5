"""Cells of a number or a time that hold none: blanks, and words."""

from collections.abc import Iterator

import numpy as np

from outvote.checks.cells.check import EVIDENT, SILENT, Check, constants, named
from outvote.checks.cells.training import Training
from outvote.operators.graph import call, feature, text
from outvote.operators.words import WORDS, Words
from outvote.table.kinds.number import Number

_RARE = 0.05  # a blank or a value that a larger share of the rows has is not suspected


def fit(training: Training) -> list[Check]:
    def fit_column(index: int) -> Iterator[Check]:
        number, rows = training.schema.features[index], len(training)
        assert isinstance(number, Number)
        values, seen = feature(index), training.rows[feature(index)]
        blanks, strays = int(np.isnan(seen).sum()), int(np.isinf(seen).sum())
        cells, is_blank, known, counts = text(number.column), np.isnan(values), [], np.ones(1)
        if strays or number.words:
            words = training.evaluate(call("words", cells, values))
            tally = words.drop_nulls().rename("word").value_counts().sort("word")
            shared, written = tally.filter(tally["count"] > 1), int(tally["count"].sum())
            known, counts = shared["word"].to_list(), np.r_[shared["count"].to_numpy(), 1.0]
            blanks, strays = blanks + strays - written, written
        measured = Words(known, counts, bool(number.words))(values, cells)
        yield Check(
            "stray",
            (index,),
            call("columns", measured, WORDS.index("word")) > 0
            if number.words
            else np.isinf(values),
            [named("missing", WORDS, measured)],
            constants(
                "missing",
                blanks=blanks,
                blank_share=blanks / rows,
                word_share=strays / rows,
                words=len(known) + strays - counts[:-1].sum(),
            ),
            error=EVIDENT,
        )
        facts = {"blanks": blanks, "rows": rows * training.is_whole}
        if blanks <= _RARE * rows:
            yield Check("blank", (index,), is_blank, error=EVIDENT / 2, facts=facts)
        elif blanks >= (1 - _RARE) * rows:
            yield Check("blank", (index,), ~is_blank, error=SILENT, facts=facts)

    numbers = set(training.of_type(Number))
    return training.each(
        fit_column, [index for index in training.main_features if index in numbers]
    )
