"""What is said of one wrong cell, and of a row that is odd as a whole."""

import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from outvote.checks.evidence import Evidence
from outvote.table.kinds.category import Category
from outvote.table.kinds.number import Number
from outvote.table.kinds.written import Written
from outvote.table.text import shapes
from outvote.wording.reason import Reason
from outvote.wording.words import contrasted, listed, share

_MOST_CONDITIONS = 4  # in a reason, which names all of them or none
_NEAR = 0.02  # a lone slip is named only if undoing it comes this near to the estimate
_NINTHS = [
    "top left",
    "top",
    "top right",
    "left",
    "centre",
    "right",
    "bottom left",
    "bottom",
    "bottom right",
]


class Remark(NamedTuple):
    text: str  # `fee is 4.10; about 0.41 is usual when amount is 20.50`
    topic: str  # what goes after the column's name in a finding: `disagrees with amount`
    example: str = ""  # `4.10 for about 0.41`


class Cell:
    """One row of some evidence. `cell[name]` is a measurement, of this row or of all."""

    def __init__(self, evidence: Evidence, place: int, written: Mapping[str, Any]) -> None:
        self._evidence, self._place, self.written = evidence, place, written
        self.features, self.variant = evidence.features, evidence.variant
        self.feature, self.value = self.features[0], self["cells"][0]
        self.expected = self["expected"] if "expected" in evidence.per_row else math.nan

    def __getitem__(self, name: str) -> Any:
        if name in self._evidence.per_row:
            return self._evidence.per_row[name][self._place]
        return self._evidence.measurements.get(name)

    def phrase(self, place: int = 0) -> str:
        """Such as `fee is 4.10`, of one of the features."""
        feature = self.features[place]
        return feature.phrase(self["cells"][place], self.written.get(feature.column))

    @property
    def shown(self) -> str:
        """Such as `4.10`."""
        return self.phrase().removeprefix(f"{self.feature.column} is ")

    @property
    def conditions(self) -> str:
        return " and ".join(dict.fromkeys(map(self.phrase, range(1, len(self.features)))))

    @property
    def others(self) -> str:
        return listed([*dict.fromkeys(each.column for each in self.features[1:])])

    @property
    def label(self) -> str | None:
        """The expected time, as the table writes it."""
        return (self["labels"] or {}).get(self.expected)

    @property
    def decided(self) -> str:
        """The expected value, where it is one that the table has."""
        return (
            "a blank"
            if math.isnan(self.expected)
            else self.label or self.feature.spell(self.expected, True)
        )

    @property
    def is_mended(self) -> bool:
        """Whether the expected value is the cell's own with a slip undone, and that is told."""
        if (self["slip"] or 1) == 1:
            return False
        is_near = math.isclose(self.expected, self["estimate"], rel_tol=_NEAR)
        return self._evidence.kind == "unit" or (is_near and bool(self.features[1:]))

    @property
    def usual(self) -> str:
        """Such as `3 to 9`, or nothing."""
        ends = () if self["usual"] is None else self["usual"][[1, -2]]
        return " to ".join(dict.fromkeys(map(self.feature.spell, ends)))

    @property
    def estimate(self) -> str:
        if math.isnan(self.expected):
            return ""
        return f"; about {self.feature.spell(self.expected)} is usual"


def cell_reason(evidence: Evidence, place: int, written: Mapping[str, Any]) -> Reason:
    cell = Cell(evidence, place, written)
    remark, value = _REMARKS.get(cell["check"], _unnamed)(cell), cell.expected
    if cell.is_mended:
        words, mended = slip_words(cell["slip"]), cell.feature.spell(cell.expected)
        if evidence.kind == "unit":
            remark = Remark(remark.text, words, f"{cell.shown} for {mended}")
        remark = remark._replace(text=f"{remark.text}, so it probably {words}")
    expected = None if math.isnan(value) else cell.label or cell.feature.replacement(value)
    is_amount = (
        isinstance(cell.feature, Number) and cell.feature.is_amount and math.isfinite(cell.value)
    )
    fields = (
        evidence.columns,
        remark.text,
        evidence.kind,
        expected,
        float(cell["probability"]),
        cell.features,
    )
    return Reason(*fields, remark.topic, remark.example, float(cell.value) if is_amount else None)


def combination_reason(evidence: Evidence, place: int, written: Mapping[str, Any]) -> Reason:
    cell, phrases = Cell(evidence, place, written), []
    for index, (feature, usual) in enumerate(zip(cell.features, cell["usual"], strict=True)):
        phrase = cell.phrase(index)
        spelt = feature.spell(usual) if isinstance(feature, Number | Category) else ""
        is_known = spelt and usual != cell["cells"][index] and not _reads_as(phrase, spelt)
        phrases.append(phrase + (f" (usually {spelt})" if is_known else ""))
    if isinstance(cell.feature, Written) and not phrases[1:]:
        fault = "says something unlike the column's other texts"
        told = f"{cell.feature.column} {fault}: {cell.shown}", evidence.kind, None, None
        return Reason(evidence.columns, *told, cell.features, fault, cell.shown)
    text = ", ".join(phrases)
    remark = (
        Remark(f"an unusual combination: {text}", "", text)
        if phrases[1:]
        else Remark(text, "stands out", cell.shown)
    )
    return Reason(
        evidence.columns, remark.text, evidence.kind, None, None, cell.features, *remark[1:]
    )


def vector_reason(evidence: Evidence, place: int) -> Reason:
    distance, usual = evidence.per_row["distance"][place], evidence.measurements["usual"]
    noun = evidence.columns[0]
    text = f"the nearest ordinary {noun} is {distance:.2f} away; about {usual:.2f} is usual"
    if "ninth" in evidence.per_row:
        text += f"; it differs most at the {_NINTHS[evidence.per_row['ninth'][place]]}"
    return Reason(evidence.columns, text, evidence.kind)


def _reads_as(phrase: str, value: str) -> bool:
    return phrase.casefold().endswith(f" is {value}".casefold())


def _unnamed(cell: Cell) -> Remark:
    """For a check that has no wording of its own."""
    fault = f"fails the check {cell['check']!r}"
    return Remark(f"{cell.phrase()}, which {fault}", fault, cell.shown)


def _blank(cell: Cell) -> Remark:
    blanks, rows = cell["blanks"], cell["rows"]
    if cell.variant:
        where = share(blanks, rows) if rows else "nearly all rows"
        return Remark(
            f"{cell.phrase()}; it is blank in {where}", "has a value, which is rare,", cell.shown
        )
    seen = f"as in {share(blanks, rows)}" if rows else "which is rare"
    return Remark(f"{cell.phrase()}, {seen}{cell.estimate}", f"is {cell.shown}")


def _stray(cell: Cell) -> Remark:
    fault = f"is not a {getattr(cell.feature, 'noun', 'number')}"
    return Remark(f"{cell.phrase()}, which {fault}{cell.estimate}", fault, cell.shown)


def _filler(cell: Cell) -> Remark:
    text = f"{cell.phrase()}, which looks like a filler" + f"; {cell.usual} is usual" * bool(
        cell.usual
    )
    return Remark(text, f"is {cell.shown}, which looks like a filler,")


def _extreme(cell: Cell) -> Remark:
    if cell.variant != "between" and cell.usual:
        is_above, is_date = (
            cell.value > cell["usual"][1],
            getattr(cell.feature, "noun", "") == "date",
        )
        side = [["far below", "far above"], ["long before", "long after"]][is_date][int(is_above)]
        return Remark(
            f"{cell.phrase()}; {cell.usual} is usual",
            f"is {side} its usual {cell.usual}",
            cell.shown,
        )
    if cell.usual and math.isfinite(cell.value) and len(usual := cell["usual"]) > 5:
        low, high = usual[usual.searchsorted(cell.value) - np.array([1, 0])]
        if low < cell.value < high and 8 * (high - low) > usual[-2] - usual[1]:
            text = "{}; few values lie between {} and {}".format(
                cell.phrase(), *map(cell.feature.spell, (low, high))
            )
            return Remark(text, "lies in a gap between its usual values", cell.shown)
    return _unlike(cell)


def _unlike(cell: Cell) -> Remark:
    fault = "is unlike the column's other values"
    return Remark(f"{cell.phrase()}, which {fault}", fault, cell.shown)


def _predicted(cell: Cell) -> Remark:
    estimate = cell.expected if cell["estimate"] is None else cell["estimate"]
    if math.isnan(estimate) or not isinstance(cell.feature, Number):
        return Remark(
            f"{cell.phrase()}, which is out of step with {cell.others}",
            f"is out of step with {cell.others}",
            cell.shown,
        )
    usual, is_few = (
        cell.feature.beside(estimate, cell.value),
        len(cell.features) <= 1 + _MOST_CONDITIONS,
    )
    where = f"when {cell.conditions}" if is_few else "given the rest of its row"
    others = cell.others if is_few else "the rest of its row"
    topic = (
        f"is unusual for its {others}" if cell["check"] == "level" else f"disagrees with {others}"
    )
    if cell.is_mended and (mended := cell.feature.spell(cell.expected)) != usual:
        text = f"{cell.phrase()}; {mended} would be usual {where}"
        return Remark(text, topic, f"{cell.shown} for {mended}")
    return Remark(
        f"{cell.phrase()}; about {usual} is usual {where}", topic, f"{cell.shown} for about {usual}"
    )


def _dependency(cell: Cell) -> Remark:
    said, example = cell.phrase(), f"{cell.shown} for {cell.decided}"
    if cell["by_sources"]:
        text = f"{said}; the best sources have {cell.decided} when {cell.conditions}"
        return Remark(text, f"differs from other reports of its {cell.others}", example)
    return Remark(
        f"{said}; {cell.decided} is usual when {cell.conditions}",
        f"disagrees with {cell.others}",
        example,
    )


def _pairing(cell: Cell) -> Remark:
    seen = (
        f"as in {share(cell['count'], cell['size'])} where"
        if cell["is_counted"]
        else "which is rare when"
    )
    return Remark(
        f"{cell.phrase()}, {seen} {cell.conditions}; {cell.decided} is most common there",
        f"is rare for its {cell.others}",
        f"{cell.shown} when {cell.conditions}",
    )


def _rare(cell: Cell) -> Remark:
    category, code = cell.feature, int(cell.value)
    assert isinstance(category, Category)
    counts, seen = category.counts, "which is very rare"
    if code < len(counts) - 1 and cell["is_counted"]:
        seen = f"as in {share(counts[code], counts.sum())}"
    elif code == len(counts) - 1 and not counts[-1]:
        seen = "which was never seen before"
    if code == cell.expected:
        return _unlike(cell)
    text = f"{cell.phrase()}, {seen}; {category.spell(cell.expected)} is most common"
    return (
        Remark(text, f"has a rare {cell.variant}", cell.shown)
        if cell.variant
        else Remark(text, "is blank")
    )


def _spelling(cell: Cell) -> Remark:
    shown, right = cell.shown, cell.decided
    if shown == right:
        name = cell.feature.column
        shown, right = contrasted(cell.written[name], cell.feature.replacement(cell.expected) or "")
    text = f"{cell.feature.column} is {shown}, probably for the commoner {right}"
    return Remark(text, "is misspelt", f"{shown} for {right}")


def _format(cell: Cell) -> Remark:
    written, usual = str(cell.written.get(cell.feature.column) or "").strip(), cell["shapes"]
    if usual and shapes(pl.Series([written]))[cell["grain"]][0] not in usual:
        forms, digits = " or ".join(usual), "a digit" if cell["grain"] == "exact" else "digits"
        fault = f"the others look like {forms}" + f", with 9 for {digits}" * ("9" in forms)
        fault = "the others are one word, of letters only" if forms == "a" else fault
    elif lacking := [mark for mark in cell["punctuation"] or "" if mark not in written]:
        fault = "unlike the others, it has no " + " or ".join(
            each.strip() or "spaces" for each in lacking
        )
    else:
        return _unlike(cell)
    if math.isnan(cell.expected) or cell.feature.replacement(cell.expected) is None:
        return Remark(f"{cell.phrase()}; {fault}", "is malformed", cell.shown)
    text = f"{cell.phrase()}; {fault}, and its row suggests {cell.decided}"
    return Remark(text, "is malformed", f"{cell.shown} for {cell.decided}")


def slip_words(factor: float) -> str:
    if factor < 0:
        return "has the wrong sign"
    times = factor if factor > 1 else 1 / factor
    return f"is {times:,.0f} times too {'large' if factor > 1 else 'small'}"


_REMARKS: dict[str, Callable[[Cell], Remark]] = {
    "blank": _blank,
    "stray": _stray,
    "filler": _filler,
    "extreme": _extreme,
    "level": _predicted,
    "relation": _predicted,
    "dependency": _dependency,
    "pairing": _pairing,
    "rare": _rare,
    "spelling": _spelling,
    "format": _format,
}
