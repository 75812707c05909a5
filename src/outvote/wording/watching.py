"""What is said of a batch that differs from the earlier ones."""

from datetime import UTC, datetime

from outvote.checks.batches import measures as of
from outvote.checks.batches.watched import LEARNING
from outvote.checks.evidence import Evidence, Scope, Trace
from outvote.table.column import quoted
from outvote.table.kinds.number import Duration, Number
from outvote.wording.words import counted, listed, percent

_NAMED = 5
_LABELS = {
    of.ROWS: "rows",
    of.SEEN: "% of rows seen before",
    of.BLANKS: "% blank in {column}",
    of.CONSTANT: "% with one {column}",
    of.NEW: "% with a new {column}",
    of.NEW_KEYS: "% with a new {column}",
    of.SHARE: "% with {column} {level}",
    of.WORDS: "% unreadable in {column}",
    of.ZEROS: "% zero in {column}",
    of.LEVEL: "{column}",
    of.AGE: "age of {column}, days",
}
_SHARES = {
    of.BLANKS: "is blank",
    of.CONSTANT: "has one and the same value",
    of.NEW: "has new values",
    of.NEW_KEYS: "has new values",
    of.WORDS: "cannot be read",
    of.ZEROS: "is 0",
}


def watched_text(change: Evidence) -> str:
    """Nothing for a change from the training table."""
    facts = change.measurements
    if change.kind == "schema":
        return _schema(facts["lost"], facts["gained"])
    if change.kind == "missed":
        waits = f"{_duration(facts['wait'])}, where {_duration(facts['usual'])} is usual"
        return f"a delivery was missed: none came after {_moment(facts['last'])} for {waits}"
    if "first" in facts:
        return f"this batch was delivered before, on {_moment(facts['first'])}"
    return _measured(change) if "measure" in facts else ""


def measure_trace(change: Evidence) -> Trace | None:
    """A measure's course over the batches."""
    if change.scope != Scope.BATCH or not (trace := change.measurements.get("trace")):
        return None
    measure = change.measurements["measure"]
    label = _LABELS[measure.kind].format(column=measure.column, level=measure.level)
    return trace._replace(label=label + f", {measure.by} {measure.level}" * bool(measure.by))


def learning_note(batches: int, is_judged: bool) -> str:
    limits = (
        "its limits are still wide" if is_judged else "only new columns and repeats fail a batch"
    )
    return f"still learning, from {batches:,} of {LEARNING} batches, so {limits}"


def _schema(lost: list[str], gained: list[str]) -> str:
    if len(lost) == len(gained) == 1:
        return (
            f"the column {lost[0]} is missing and {gained[0]} is new, so it may have been renamed"
        )
    parts = [
        f"the {'columns' if names[1:] else 'column'} {listed(names, _NAMED)} "
        f"{'are' if names[1:] else 'is'} {state}"
        for names, state in ((lost, "missing"), (gained, "new"))
        if names
    ]
    return ", and ".join(parts)


def _measured(change: Evidence) -> str:
    facts = change.measurements
    measure, value, usual = facts["measure"], facts["after"], facts["before"]
    column = measure.column
    rows = f"the rows of {measure.by} {quoted(measure.level)}" if measure.by else "the rows"
    if measure.kind == of.ROWS:
        return f"the batch has {counted(round(value), 'row')}, where about {usual:,.0f} are usual"
    if measure.kind == of.AGE:
        return (
            f"{column} is stale: its latest values are {_duration(value - usual)} older than usual"
        )
    if measure.kind == of.LEVEL:
        now, then = (Number(column).spell(each) for each in (value, usual))
        text = f"{column} is about {now}{f' in {rows}' * bool(measure.by)}, where {then} is usual"
        return text + ", as if in another unit" * (change.kind == "scale")
    shares = f"{percent(value)} of {rows}, where {percent(usual)} is usual"
    if measure.kind == of.SEEN:
        return f"the last batches already had {shares}"
    what = f"is {quoted(measure.level)}" if measure.kind == of.SHARE else _SHARES[measure.kind]
    return f"{column} {what} in {shares}"


def _duration(seconds: float) -> str:
    return Duration("").spell(seconds)


def _moment(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%d %H:%M}".removesuffix(" 00:00")
