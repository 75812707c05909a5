"""How near a label is to a commoner one."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from outvote.checks.cells.check import SILENT, Check, constants, named
from outvote.checks.cells.strata import divergence
from outvote.checks.cells.training import Training
from outvote.operators.graph import call, feature, text
from outvote.operators.spelling import NONE, NearestWord
from outvote.table.kinds.category import Category

_WINDOW, _EXAMINED = 8, 300  # neighbours on each side; and words that show how alike real ones are
_NEAR = 0.34  # of its characters: a label that is farther from another is not called a slip for it


def fit(training: Training) -> list[Check]:
    def fit_column(index: int) -> Iterator[Check]:
        category = training.schema.features[index]
        assert isinstance(category, Category)
        levels, counts = pl.Series(category.levels, dtype=pl.String), category.counts[:-1]
        codes = np.flatnonzero(levels.is_not_null().to_numpy() & (counts > 1))
        if not len(codes) or category.running:
            return
        words, rows = levels[codes], counts[codes]
        nearest = NearestWord(words.to_list(), rows, min(_WINDOW, len(codes) // 2))
        label = call("as_levels", text(category.column))
        count = call("take", np.r_[counts, 1.0], feature(index))
        found = nearest(label, 1.5 * count)
        place, edits = (call("columns", found, column) for column in (0, 1))
        lengths = words.str.len_chars().to_numpy().astype(float)
        length, twin_length = call("characters", label), call("take", lengths, place)
        distance = np.where(edits < NONE, edits / np.maximum(length, twin_length), np.nan)
        # Among real values, each at least half as common as the other, how near is the nearest?
        some = np.arange(min(len(codes), _EXAMINED))
        others, gaps = nearest.nearest(words[some], rows[some] / 2)
        crowding = np.sort(
            np.where(rows[others] < 3 * rows[some], gaps / lengths[some], 9).clip(max=9)
        )
        as_near = call("interpolate", distance + 1e-9, crowding, (some + 1) / len(some))
        twin_rows = call("take", rows.astype(float), place)
        measured = {
            "edits": edits,
            "distance": distance,
            "commoner": twin_rows / count,
            "twin_rows": twin_rows,
            "longer": length - twin_length,
            "first_differs": call("columns", found, 2),
            "only_digits_differ": call("columns", found, 3),
            "as_near": np.where(distance < crowding[0], 0, as_near),
        }
        measured["divergence"] = call(
            "take", _divergence(index, nearest, codes, training), feature(index)
        )
        stacked = call(
            "stack", *(np.where(edits < NONE, each, np.nan) for each in measured.values())
        )
        yield Check(
            "spelling",
            (index,),
            None,
            [named("spelling", [*measured], stacked)],
            constants("spelling", nearest_real=crowding[0], typical_real=np.median(crowding)),
            call("take", codes.astype(float), place),
            np.where((distance <= _NEAR) | ((edits == 1) & (length > 1)), distance / 4, SILENT),
        )

    labels = [i for i, each in enumerate(training.schema.features) if type(each) is Category]
    return training.each(fit_column, labels)


def _divergence(
    index: int, nearest: NearestWord, codes: np.ndarray, training: Training
) -> np.ndarray:
    """By level: how far its rows differ from those of the nearest commoner one. A slip's do not."""
    category, column = training.schema.features[index], training.schema.column_places[index]
    assert isinstance(category, Category)
    found, some = np.full(len(category.counts), np.nan), codes[:_EXAMINED]
    words = pl.Series([category.levels[code] for code in some], dtype=pl.String)
    twins, edits = nearest.nearest(words, 1.5 * category.counts[some])
    is_tested = (edits < NONE) & (codes[twins] <= some[-1])
    if is_tested.any():
        tallies = training.classes.tally(training.rows[feature(index)], some[-1] + 1, column)
        found[some[is_tested]] = divergence(tallies[some], tallies[codes[twins * is_tested]])[
            is_tested
        ]
    return found
