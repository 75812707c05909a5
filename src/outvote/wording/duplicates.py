"""What is said of rows that repeat."""

from outvote.checks.evidence import Evidence
from outvote.table.column import quoted
from outvote.wording.reason import Reason
from outvote.wording.words import counted


def duplicate_reason(evidence: Evidence, place: int) -> Reason:
    column, how = "".join(evidence.columns), evidence.measurements["how"]
    openings = {
        "renumbered": f"but for its {column}, it is the same as",
        "reused": f"it shares its {column} with",
    }
    others = counted(evidence.per_row["copies"][place] - 1, "other row")
    return Reason(
        evidence.columns, f"{openings.get(how, 'it is the same as')} {others}", evidence.kind
    )


def duplicates_text(evidence: Evidence) -> str:
    facts, column = evidence.measurements, "".join(evidence.columns)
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
