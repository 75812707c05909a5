"""Whether a batch has the usual columns, and came when it was due, and only once."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from outvote.checks.batches.history import Batches
from outvote.checks.batches.watched import is_judged
from outvote.checks.evidence import Evidence, Scope
from outvote.checks.series.calendar import HOUR, weekday
from outvote.table.names import match_names

_LATE, _LATE_IF_UNEVEN = 1.5, 3.0  # times the usual wait
_HABIT = 2  # accepted repeats, after which a feed is one that may stand still


def known_names(present: list[str], past: Batches) -> dict[str, str]:
    """For each column that the history knows, whatever its letter case, the history's name."""
    found = {}
    for name in past.columns:
        with suppress(ValueError):
            found[match_names([name], present)[0]] = name
    return found


def find_schema_change(past: Batches, columns: list[str]) -> Iterator[Evidence]:
    lost = [name for name in past.columns if name not in columns]
    gained = [name for name in columns if name not in past.columns]
    if len(past) and (lost or gained):
        facts = {"lost": lost, "gained": gained}
        yield Evidence(Scope.BATCH, "schema", (*lost, *gained), measurements=facts)


def find_repeat(past: Batches, digest: str) -> Iterator[Evidence]:
    if digest in past.digests and len(past) - len(set(past.digests)) < _HABIT:
        facts = {"first": past.times[past.digests.index(digest)]}
        yield Evidence(Scope.BATCH, "repeated", (), measurements=facts)


def find_missed(past: Batches, at: float) -> Iterator[Evidence]:
    """A wait is compared with those that began on the same weekday, so weekends are learnt."""
    times = past.deliveries[past.deliveries < at]
    if len(times) < 2 or not is_judged(past) or at in past.times:
        return
    waits, wait = np.diff(times), at - times[-1]
    alike = np.r_[np.median(waits), waits[weekday(times[:-1]) == weekday(times[-1:])]]
    # Pauses such as nights recur; one outage that was accepted is no licence for the next.
    longest = np.sort(alike)[-2 if len(alike) > 3 else -1]
    usual = max(np.median(waits), longest)
    is_even = np.mean(np.abs(waits / np.median(waits) - 1) < 0.25) > 0.6
    if wait > max(usual * (_LATE if is_even else _LATE_IF_UNEVEN), HOUR):
        yield Evidence(
            Scope.BATCH,
            "missed",
            (),
            measurements={"last": times[-1], "wait": wait, "usual": usual},
        )
