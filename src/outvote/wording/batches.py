"""What is said of a batch that differs from the training table."""

from outvote.checks.evidence import Evidence
from outvote.table.column import quoted
from outvote.wording.watching import watched_text
from outvote.wording.words import listed, percent

_NAMED = 3


def batch_text(change: Evidence, effects: list[str]) -> str:
    """`effects` are the other columns that changed for the same cause."""
    if change.kind == "flood":
        facts = change.measurements
        before, after = percent(facts["before"]), percent(facts["after"])
        return f"{after} of the rows are odd, against {before} before"
    text = watched_text(change) or f"{change.columns[0]} {_predicate(change)}"
    return f"{text}; {listed(effects, 5)} changed with it" if effects else text


def _predicate(change: Evidence) -> str:
    facts, kind = change.measurements, change.kind
    if kind == "swap":
        return f"and {change.columns[1]} seem to have changed places"
    if kind == "broken":
        others = listed([*change.columns[1:]] or [change.columns[0]])
        return f"no longer agrees with {others} in {percent(change.strength)} of the rows"
    feature = change.features[0]
    if kind == "scale":
        factor = facts["factor"]
        times = float(f"{max(factor, 1 / factor):.2g}")
        side = "larger" if factor > 1 else "smaller"
        return f"is about {times:,.12g} times {side} than before, as if in another unit"
    if kind == "constant":
        value = feature.spell(facts["value"], True)
        return f"is {value} throughout, where {percent(facts['before'])} of the rows differed"
    if "was" in facts:
        now, then = (
            "{} to {}, around {}".format(*map(feature.spell, facts[name])) for name in ("is", "was")
        )
        return f"has shifted: it is mostly {now}, and was {then}"
    rows, gone = f"{percent(facts['after'])} of the rows", facts.get("gone", [])
    names = [*map(feature.spell, gone[:_NAMED]), *["others"] * (len(gone) > _NAMED)]
    if kind == "renamed":
        return f"has {listed(facts['new'])} where it had {listed(names)}, in {rows}"
    if kind == "appeared":
        return f"has new values in {rows}, such as {listed(facts['new'])}"
    rows += f", against {percent(facts['before'])} before"
    if kind == "vanished":
        return f"has lost {listed(names)}: {rows}"
    if kind == "words":
        return f"is no {feature.noun} in {rows}, such as {quoted(facts['example'])}"  # type: ignore[attr-defined]
    return (
        f"is blank in {rows}"
        if kind == "blanks"
        else f"has shifted: it is {feature.spell(facts['level'])} in {rows}"
    )
