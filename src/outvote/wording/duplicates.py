"""What is said of rows that repeat."""

from outvote.checks.evidence import Evidence
from outvote.table.column import quoted
from outvote.wording.reason import Reason
from outvote.wording.words import counted, listed

_MOST_NAMED = 4


def duplicate_reason(evidence: Evidence, place: int) -> Reason:
    """It names the row's twin, counted from 1."""
    how, twin = evidence.measurements["how"], f"row {evidence.per_row['twin'][place] + 1}"
    if how == "near":
        columns = _differing(evidence, place)
        text = f"it is probably the same as {twin}" + (
            f", but differs in {listed(columns, _MOST_NAMED)}" if columns else ""
        )
        return Reason((*columns,), text, evidence.kind)
    column, more = "".join(evidence.columns), evidence.per_row["copies"][place] - 2
    openings = {
        "renumbered": f"but for its {column}, it is the same as",
        "reused": f"it shares its {column} with",
    }
    text = f"{openings.get(how, 'it is the same as')} {twin}" + f" and {more:,} more" * bool(more)
    return Reason(evidence.columns, text, evidence.kind)


def _differing(evidence: Evidence, place: int) -> list[str]:
    pairs = zip(evidence.measurements["fields"], evidence.per_row["differing"][place], strict=False)
    return [name for name, differs in pairs if differs]


def _near_text(evidence: Evidence) -> str:
    later = int((evidence.rows != evidence.per_row["first"]).sum())
    place = int(
        (evidence.per_row["probability"] * evidence.per_row["differing"].any(axis=1)).argmax()
    )
    first, second = sorted([evidence.rows[place] + 1, evidence.per_row["twin"][place] + 1])
    columns = listed(_differing(evidence, place) or ["other columns"], _MOST_NAMED)
    if later <= 1:
        return f"row {second} is probably row {first} entered again, but differs in {columns}"
    return (
        f"{counted(later, 'row')} are probably earlier ones entered again, such as row {second} "
        f"for row {first}, which differ in {columns}"
    )


def duplicates_text(evidence: Evidence) -> str:
    facts, column = evidence.measurements, "".join(evidence.columns)
    if facts["how"] == "near":
        return _near_text(evidence)
    if facts["how"] == "load":
        often = "twice" if facts["times"] == 2 else f"{facts['times']} times"
        return f"every row is there {often}, as if the load was repeated"
    rows = counted(facts["later"], "row")
    if facts["how"] == "reused":
        example = quoted(facts["example"])
        return f"{column} is otherwise unique, but repeats in {rows}, such as {example}"
    text = f"{rows} repeat{'s' * (facts['later'] == 1)} an earlier one"
    text += f" under another {column}" if facts["how"] == "renumbered" else " exactly"
    if facts.get("sum"):
        amount = facts["amount"]
        text += f"; {amount.column} is {amount.spell(facts['sum'], exact=True)} in all"
    return text
