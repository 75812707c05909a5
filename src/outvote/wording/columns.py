"""What is said of a cell whose fault other rows of its column may share."""

import re
from collections.abc import Callable

from outvote.checks.evidence import Evidence
from outvote.table.column import quoted
from outvote.table.kinds.time import Date
from outvote.wording.cells import Remark, slip_words
from outvote.wording.reason import Reason
from outvote.wording.tables import orphan_remark, total_remark
from outvote.wording.words import contrasted, listed

_MOST_TERMS = 5


class Case:
    """One row of a fault's evidence."""

    def __init__(self, evidence: Evidence, place: int) -> None:
        self.facts, self.variant = evidence.measurements, evidence.variant
        self.columns, index = evidence.columns, int(evidence.per_row["case"][place])
        self.cells, self.expected = self.facts["cells"].row(index), self.facts["expected"][index]
        self.name, self.shown = self.columns[0], quoted(self.cells[0] or "blank")
        self.is_date = any(isinstance(each, Date) for each in evidence.features[:1])

    def phrase(self, place: int = 0) -> str:
        return f"{self.columns[place]} is {quoted(self.cells[place] or 'blank')}"


def fault_reason(evidence: Evidence, place: int) -> Reason:
    case = Case(evidence, place)
    text, topic, example = _REMARKS[evidence.kind](case)
    is_wrong = evidence.per_row["is_wrong"][place]
    probability = float(evidence.per_row["probability"][place]) if is_wrong else None
    fields = evidence.kind, case.expected, probability, evidence.features
    return Reason(evidence.columns, text, *fields, topic, example)


def _filler(case: Case) -> Remark:
    fault = f"is {case.shown}, which looks like a filler"
    return Remark(f"{case.name} {fault}", f"{fault},")


def _unit(case: Case) -> Remark:
    if "factor" in case.facts:
        fault = slip_words(case.facts["factor"])
        return Remark(
            f"{case.phrase()}, which probably {fault}", fault, f"{case.shown} for {case.expected}"
        )
    other, usual = case.facts["other"], case.facts["usual"]
    text = f"{case.phrase()}, in {other}, while the column is in {usual}"
    return Remark(text, f"is in {other} instead of {usual}", case.shown)


def _swap(case: Case) -> Remark:
    text = f"{case.phrase()} and {case.phrase(1)}, so the two have probably changed places"
    return Remark(text, f"has changed places with {case.columns[1]}", f"{case.shown}")


def _displaced(case: Case) -> Remark:
    ends = f"from {case.name} to {case.columns[-1]}"
    text = f"the cells {ends} lie one column too far {case.variant}: {case.phrase(1)}"
    return Remark(text, f"to {case.columns[-1]} lie one column too far {case.variant}")


def _alias(case: Case) -> Remark:
    written, right = contrasted(case.cells[0], case.expected)
    text = f"{case.name} is {written}, another name for {right}"
    return Remark(text, "has another name for the same thing", f"{written} for {right}")


def _spelling(case: Case) -> Remark:
    old, new = (re.findall(r"\w+", each) for each in (case.cells[0], case.expected))
    word, meant = next(pair for pair in zip(old, new, strict=True) if pair[0] != pair[1])
    text = f"{case.name} {'has' if old[1:] else 'is'} {word}, probably for {meant}"
    return Remark(text, "is misspelt", f"{word} for {meant}")


def _zeros(case: Case) -> Remark:
    text = f"{case.phrase()}, probably for {case.expected} with its leading zeros lost"
    return Remark(text, "has lost its leading zeros", f"{case.shown} for {case.expected}")


def _scientific(case: Case) -> Remark:
    fault = "has lost digits to scientific notation"
    return Remark(f"{case.phrase()}, which {fault}", fault, case.shown)


def _dated(case: Case) -> Remark:
    fault = "was turned into a date"
    return Remark(f"{case.phrase()}, so it probably {fault}", fault, case.shown)


def _encoding(case: Case) -> Remark:
    pairs = zip(case.cells[0].split(" "), case.expected.split(" "), strict=True)
    word, meant = map(quoted, next(pair for pair in pairs if pair[0] != pair[1]))
    fault = "was read in the wrong encoding"
    return Remark(
        f"{case.name} has {word} for {meant}, so it {fault}", fault, f"{word} for {meant}"
    )


def _order(case: Case) -> Remark:
    other, more = case.columns[1], "later" if case.is_date else "more"
    text = f"{case.phrase()} and {case.phrase(1)}; it is hardly ever {more} than {other}"
    return Remark(text, f"is {more} than {other}", f"{case.shown} against {quoted(case.cells[1])}")


def _sum(case: Case) -> Remark:
    terms = listed([*case.columns[1:]], _MOST_TERMS)
    text = f"{case.phrase()}, but {terms} add up to {case.expected}"
    return Remark(text, f"is not the sum of {terms}", f"{case.shown} for {case.expected}")


def _calendar(case: Case) -> Remark:
    part, date = case.facts["part"], case.columns[1]
    text = f"{case.phrase()}, but {case.phrase(1)}, whose {part} is {case.expected}"
    return Remark(text, f"is not the {part} of {date}", f"{case.shown} for {quoted(case.cells[1])}")


def _hole(case: Case) -> Remark:
    return Remark(f"{case.name} skips {case.shown}", "follows a skipped number", case.shown)


_REMARKS: dict[str, Callable[[Case], Remark]] = {
    "filler": _filler,
    "unit": _unit,
    "swap": _swap,
    "displaced": _displaced,
    "alias": _alias,
    "spelling": _spelling,
    "zeros": _zeros,
    "scientific": _scientific,
    "dated": _dated,
    "encoding": _encoding,
    "order": _order,
    "sum": _sum,
    "calendar": _calendar,
    "hole": _hole,
    "orphan": orphan_remark,
    "total": total_remark,
}


def holes_text(evidence: Evidence) -> str:
    spans = evidence.measurements["cells"].to_series()[evidence.per_row["case"]].to_list()
    return f"{evidence.columns[0]} is an unbroken run of numbers, but for {listed(spans, 4)}"
