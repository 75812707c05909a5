"""What is said of rows that break a rule of their owner's."""

from typing import Any

from outvote.checks.evidence import Evidence
from outvote.table.column import quoted
from outvote.wording.reason import Reason
from outvote.wording.words import counted, listed

RULE = "rule"
_MOST_NAMED = 5


def setting_name(column: str, setting: str, value: Any) -> str:
    """The rule that a column's setting stands for."""
    match setting:
        case "min" | "max":
            return f"{column} is at {'least' if setting == 'min' else 'most'} {value}"
        case "allowed":
            return f"{column} is one of {listed([*map(quoted, value)], _MOST_NAMED)}"
        case "required":
            return f"{column} is never blank"
        case "depends_on":
            return f"{column} is the same for each {listed(value)}"
    return f"{column} is unique" + (f" for each {listed(value)}" if value else "")


def breach_text(evidence: Evidence) -> str:
    count, case = len(evidence.rows), _case(evidence, 0)
    text = f'{counted(count, "row")} break{"s" * (count == 1)} the rule "{_name(evidence)}"'
    return text + (f"{': ' if count == 1 else ', such as where '}{case}" if case else "")


def breach_reason(evidence: Evidence, place: int) -> Reason:
    text = ", ".join(
        filter(None, [_case(evidence, place), f'against the rule "{_name(evidence)}"'])
    )
    return Reason(evidence.columns, text, RULE)


def _name(evidence: Evidence) -> str:
    return " ".join(evidence.measurements["name"].split())


def _case(evidence: Evidence, place: int) -> str:
    """Such as `price is 4 and total is 9`. Only the first rows' cells are kept."""
    if place >= len(cells := evidence.measurements["cells"]):
        return ""
    pairs = zip(evidence.columns, cells.row(place), strict=True)
    return listed([f"{name} is {quoted(cell or 'blank')}" for name, cell in pairs], _MOST_NAMED)
