"""Text that breaks its column's pattern. Every pattern is learnt from the column itself."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from outvote.default.checks.cells import Cells, Remark, Row
from outvote.default.checks.check import Check, Training
from outvote.default.checks.shapes import Shape, tidy_cells
from outvote.default.checks.surprise import minority
from outvote.table.column import Feature
from outvote.table.kinds.category import Category
from outvote.table.kinds.time import Date
from outvote.table.kinds.written import Written

_EXAMINED = 20_000  # rows
_COVERED = 0.8  # of the rows, by the usual shapes
_DROP = 15  # from the rarest usual shape to the next. The lengths of 1 to 9,999 fall by 10 each.
_LEAST_VALUES = 10  # fewer distinct values show no pattern
_SHOWN_SHAPES = 3
_SENTENCE = 20  # words, among which any character may come


@dataclass(frozen=True, eq=False)
class Pattern(Check):
    shape: Shape
    usual: list[str]  # the commonest first
    cost: float  # the surprise of any other shape
    text: int  # the feature with the column's text. The target is its levels, if it has any.
    trusted: np.ndarray  # by code: levels so common that their form is beside the point

    kind = "format"
    is_plain = weighs_odds = True

    def surprise(self, cells: Cells) -> np.ndarray:
        surprise, text = np.zeros(len(cells)), cells[self.text]
        rows = np.arange(len(cells))
        if self.text != self.target:
            rows = np.flatnonzero(~self.trusted[cells[self.target]])
        if len(rows):
            text = tidy_cells(text[rows])
            distinct = text.drop_nulls().unique()
            odd = distinct.filter(~self.shape.of(distinct).is_in(self.usual))
            surprise[rows] = self.cost * text.is_in(odd.implode()).fill_null(False).to_numpy()
        return surprise

    def describe(self, row: Row, expected: float) -> Remark:
        own = self.shape.of(tidy_cells(pl.Series([row[self.text]])))[0]
        said, shown = row.phrase(self.target), row.shown(self.target)
        if self.shape.grain in ("exact", "runs") and len(self.usual) <= _SHOWN_SHAPES:
            legend = "9 for a digit" if self.shape.grain == "exact" else "9 for digits"
            forms = " or ".join(self.usual)
            fault = f"the others look like {forms}" + f", with {legend}" * ("9" in forms)
        elif new := sorted(set(own) - set("".join(self.usual))):
            fault = f"the others have no {_named(new)}"
        elif lacking := sorted(set.intersection(*map(set, self.usual)) - set(own)):
            fault = f"unlike the others, it has no {_named(lacking)}"
        else:
            fault = "the others have another form"
        if not (np.isnan(expected) or _is_blank(row.features[self.target], expected)):
            usual = row.spell(self.target, expected)
            fault, shown = f"{fault}, and its row suggests {usual}", f"{shown} for {usual}"
        return Remark(f"{said}; {fault}", "is malformed", shown)


def _is_blank(feature: Feature, code: float) -> bool:
    return isinstance(feature, Category) and feature.levels[int(code)] is None


def _named(marks: list[str]) -> str:
    return " or ".join({"9": "digits", "a": "letters", " ": "spaces"}.get(m, m) for m in marks)


def fit_patterns(training: Training) -> list[Check]:
    def fit(feature: int) -> Iterator[Check]:
        column, others = training.cells[feature], training.beside(feature)
        if any(isinstance(training.features[other], Date) for other in others):
            return
        category, trusted = next(iter(others), feature), np.zeros(0, bool)
        if isinstance(levels := training.features[category], Category):
            if levels.running:  # B9 is followed by B10
                return
            trusted = levels.counts > minority(levels.counts.sum())
            trusted[-1] = False
        text = tidy_cells(column[:: 1 + len(column) // _EXAMINED]).drop_nulls()
        is_prose = 2 * (text.str.count_matches(" ") >= _SENTENCE).sum() > len(text)
        if text.n_unique() >= _LEAST_VALUES and not is_prose:
            for shape in Shape.all_for(text):
                if found := _usual_shapes(text, shape):
                    usual, cost = found[0], training.from_odds(found[1])
                    yield Pattern(category, shape, usual, float(cost), feature, trusted)

    return training.each(fit, training.of_type(Written))


def _usual_shapes(text: pl.Series, shape: Shape) -> tuple[list[str], float] | None:
    """The shapes before a steep drop in their counts, and the log odds that another is wrong.

    None if rarer and rarer shapes just keep coming.
    """
    values = text.rename("value").value_counts()
    tally = values.group_by(shape=shape.of(values["value"])).agg(pl.sum("count"), pl.len())
    # One value that many rows have, such as "withheld", is usual but says nothing of the others.
    is_fixed = (pl.col("len") == 1) & (pl.col("count") > minority(len(text)))
    names, found, _ = tally.filter(~is_fixed).sort("count", "shape", descending=True)
    counts, total = found.to_numpy().astype(float), int(found.sum())
    rest, following = total - counts.cumsum(), np.r_[counts[1:], 0]
    # The more shapes there are in use, the likelier it is that yet another is too.
    drops = counts / np.maximum(np.sqrt(rest * following), 1) / np.arange(1, len(counts) + 1)
    is_few = following <= max(2 * minority(total), total / 100)  # more would be a minority
    (ends,) = np.nonzero((drops >= _DROP) & (rest <= (1 - _COVERED) * total) & is_few)
    if not len(ends):
        return None
    end = ends[0]
    usual = names[: end + 1].to_list()
    if shape.grain == "exact" and end and set("".join(usual)) == {"9"}:
        usual.append(min(usual)[1:])  # numbers of no fixed length run on below the commonest
    return [*usual, *tally.filter(is_fixed)["shape"].sort()], float(np.log(drops[end]))
