"""What is said of events in time, and of how a table's series were laid out."""

from collections.abc import Mapping
from typing import Any

from outvote.checks.evidence import WHOLE_ROW, Evidence, Trace
from outvote.checks.series.events import (
    BACKWARDS,
    BURST,
    GAP,
    INTERPOLATED,
    SHAPE,
    SHIFT,
    SLIPPED,
    SPIKE,
    STUCK,
    UNLIKE,
    VARIABILITY,
)
from outvote.checks.series.memory import LEVEL, METER, ROWS, SERIES
from outvote.table.column import quoted
from outvote.table.kinds.number import Duration, Number
from outvote.table.kinds.time import Date
from outvote.wording.reason import Reason
from outvote.wording.words import counted, listed

_NOUNS = {VARIABILITY: "change", STUCK: "stuck spell", SHAPE: "odd stretch", SLIPPED: "slip"}
_NOUNS |= {INTERPOLATED: "straight line"}
_MOST_NAMED = 6


def event_reason(event: Evidence, place: int) -> Reason:
    text = _sentence(event)
    if event.kind == BURST:  # no one cell of it is wrong
        return Reason(event.columns, text, WHOLE_ROW)
    number, expected, probability = event.features[0], None, None
    assert isinstance(number, Number)
    if event.per_row:
        probability = float(event.per_row["probability"][place])
        value, usual = event.per_row["values"][place], event.per_row["expected"][place]
        expected = number.replacement(usual)
        if len(event.rows) > 1:
            shown, about = number.spell(value, True), number.beside(usual, value)
            text = f"{_subject(event)} is {shown}, where about {about} was expected"
    return Reason(event.columns, text, event.kind, expected, probability, (number,))


def events_text(events: list[Evidence], are_lesser: bool) -> str:
    """Of events that happened together, or of the weaker ones of one kind and column."""
    first, text = events[0], _sentence(events[0])
    if are_lesser and first.kind == UNLIKE:
        count = counted(len({row for each in events for row in each.rows.tolist()}), "row")
        entity = " / ".join(first.measurements["entity_columns"])
        return (
            f"{first.columns[0]} is out of line for its {entity} in {count}, such as this: {text}"
        )
    if are_lesser:
        noun = "fall" if first.kind == BACKWARDS else f"lesser {_NOUNS.get(first.kind, first.kind)}"
        count = counted(sum(each.columns[0] == first.columns[0] for each in events), noun)
        return f"{first.columns[0]} has {count}, such as this: {text}"
    if columns := [
        *dict.fromkeys(e.columns[0] for e in events if e.columns[0] != first.columns[0])
    ]:
        text += f"; {listed(columns, 4)} {'are' if columns[1:] else 'is'} odd then too"
    if others := len({each.measurements["entity"] for each in events}) - 1:
        text += f"; so it is for {counted(others, 'other')} at that time"
    return text


def labelled_trace(event: Evidence) -> Trace | None:
    trace, growth = event.measurements["trace"], "growth of " * event.measurements["is_growth"]
    return trace and trace._replace(
        label="rows" if event.kind in (GAP, BURST) else growth + event.columns[0]
    )


def layout_notes(facts: Mapping[str, Any], has_events: bool) -> list[str]:
    layout = facts["layout"]
    who = f"each {' / '.join(layout.entity)}" if layout.entity else ""
    sequence = "the rows" if layout.sequence == ROWS else layout.sequence
    order = f"in the order of {sequence}" + (f", for {who}" if who else "")
    ways = {
        LEVEL: f"against the level of {who}",
        SERIES: order,
        METER: f"as a running total {order}",
    }
    notes = []
    for how, way in ways.items():
        if names := [name for name, judged in layout.columns.items() if judged == how]:
            subject = f"{listed(names, _MOST_NAMED)} {'were' if names[1:] else 'was'}"
            notes.append(f"{subject} judged {way}" + f" ({facts['entities']:,} in all)" * bool(who))
    if not notes and has_events:
        notes.append(f"rows were followed {order}")
    if notes and facts["earlier"]:
        notes.append(f"this follows on from {facts['earlier']:,} rows that the model remembers")
    return notes


def _who(event: Evidence) -> str:
    label, columns = event.measurements["label"], event.measurements["entity_columns"]
    return f"{' / '.join(columns)} {quoted(label)}" if label else ""


def _subject(event: Evidence) -> str:
    what = "the growth of " * event.measurements["is_growth"] + event.columns[0]
    return f"{what} for {who}" if (who := _who(event)) else what


def _sentence(event: Evidence) -> str:
    if event.kind in (GAP, BURST):
        return f"{_who(event) or event.columns[0]} has {_arrivals(event)}"
    return f"{_subject(event)} {_predicate(event)}"


def _arrivals(event: Evidence) -> str:
    facts, sequence = event.measurements, event.measurements["sequence"]
    if event.kind == BURST:
        during = _period(sequence, facts["from"], facts["to"])
        rows, others = len(event.rows), facts["others"]
        return f"a burst of {rows:,} rows{during}, and {others:,} at all other times"
    start = sequence.spell(facts["from"], exact=True)
    if "to" not in facts:
        return f"no rows after {start}, while others go on"
    length = f", which is {Duration('').spell(facts['length'])}" * isinstance(sequence, Date)
    return f"no rows between {start} and {sequence.spell(facts['to'], exact=True)}{length}"


def _predicate(event: Evidence) -> str:
    facts, kind, spell = event.measurements, event.kind, event.features[0].spell
    beside = event.features[0].beside  # type: ignore[attr-defined]
    during = _period(facts["sequence"], facts["from"], facts["to"])
    if kind == BACKWARDS:
        before, after = spell(facts["before"], True), spell(facts["after"], True)
        return f"runs backwards, from {before} to {after},{during}"
    if kind == SHAPE:
        return _shape(event, during)
    if kind == INTERPOLATED:
        line = (
            f"a straight line from {spell(facts['before'], True)} to {spell(facts['after'], True)}"
        )
        return f"follows {line} for {facts['count']:,} rows{during}, as if it was filled in"
    if kind == SLIPPED:
        way = "later" if facts["slip"] > 0 else "earlier"
        slip = f"{Duration('').spell(abs(facts['slip']))} {way}"
        return f"has its daily pattern {slip} from about {during[4:]} on, as if the clock slipped"
    if kind in (SHIFT, VARIABILITY):
        when, old, new = (
            _moment(facts["sequence"], facts["from"]),
            spell(facts["before"]),
            beside(facts["after"], facts["before"]),
        )
        until = f", until {_moment(facts['sequence'], facts['to'])[4:]}" * facts["has_ended"]
        if kind == SHIFT:
            verb = "rose" if facts["after"] > facts["before"] else "fell"
            return f"{verb} from about {old} to {new}{when}{until or ' and stayed there'}"
        how = "more erratic" if facts["is_louder"] else "steadier"
        moves = f"it moves by about {new} from row to row, and before by {old}"
        return f"became {how}{when}{until}: {moves}"
    value, count = spell(facts["value"], True), facts["count"]
    if kind == STUCK:
        return f"is stuck at {value} for {count:,} rows{during}"
    expected = beside(facts["expected"], facts["value"])
    if kind == UNLIKE:
        what = (
            f"is out of line in {count:,} rows{during}, such as {value}"
            if count > 1
            else f"is {value}{during}"
        )
        known = (
            f"the median of its {facts['others']:,} other rows"
            if facts["others"] > 1
            else "its other row"
        )
        return f"{what}, where {known} is {expected}"
    side = "high" if kind == SPIKE else "low"
    what = (
        f"is too {side} in {count:,} rows{during}, reaching {value}"
        if count > 1
        else f"is {value}{during},"
    )
    return f"{what} where about {expected} was expected"


def _shape(event: Evidence, during: str) -> str:
    facts, number = event.measurements, event.features[0]
    assert isinstance(number, Number)
    rows = f"in {facts['count']:,} rows{during}"
    rows += f", as seen beside {listed(facts['with'], 3)}" if facts["with"] else ""
    similar = f"the most similar stretch, from {facts['similar_from']}"
    own, usual = facts["levels" if facts["is_level"] else "moves"]
    shown, other = number.beside(own, usual), number.spell(usual)
    if facts["is_level"]:
        side = "high" if own > usual else "low"
        return f"is unusually {side} {rows}: about {shown}, against {other} in {similar}"
    if max(own, usual) > 2 * min(own, usual):
        how = "erratic" if own > usual else "steady"
        moves = f"it moves by about {shown} from row to row"
        return f"is unusually {how} {rows}: {moves}, against {other} in {similar}"
    return f"takes an unusual course {rows}, unlike even {similar}"


def _moment(sequence: Number | None, time: float) -> str:
    """Such as ` on 2026-04-14 09:00` or ` at cycle 12`."""
    if sequence is None:
        return ""
    where = "on" if isinstance(sequence, Date) else f"at {sequence.column}"
    return f" {where} {sequence.spell(time, exact=True)}"


def _period(sequence: Number | None, start: float, end: float) -> str:
    if sequence is None:
        return ""
    first, last = (sequence.spell(time, exact=True) for time in (start, end))
    if first == last:
        return _moment(sequence, start)
    if isinstance(sequence, Date) and (" " in first) != (" " in last):
        first, last = (each if " " in each else f"{each} 00:00" for each in (first, last))
    return f" from {'' if isinstance(sequence, Date) else f'{sequence.column} '}{first} to {last}"
