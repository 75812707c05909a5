"""The result for a batch that came, and has no rows."""

import numpy as np
import polars as pl

from outvote.checks.batches.measures import ROWS, Measure
from outvote.checks.evidence import NO_ROWS, Evidence, Scope
from outvote.default.detector import Detector
from outvote.io.source import Source
from outvote.scanning.causes import Cause
from outvote.scanning.collector import Held, Scored
from outvote.scanning.resolve import Resolved
from outvote.scanning.result import Scan


def empty_scan(
    source: Source, model: Detector, earlier: pl.DataFrame, usual: float, fails: bool
) -> Scan:
    """`earlier` are rows that lend it their columns, and `usual` is how many a batch has."""
    held = Held(NO_ROWS, earlier[:0], model.read(earlier[:1])[:0])
    scored = Scored(np.empty(0), NO_ROWS, lambda _: held, lambda _: None, [])
    facts = {"measure": Measure(ROWS), "after": 0, "before": usual}
    change = Evidence(Scope.BATCH, "volume", (), measurements=facts)
    cause = Cause(change.cause, [change], (), fails=fails, is_error=True)
    return Scan(source, model, scored, Resolved(scored.scores, [cause], [], NO_ROWS, held, {}), [])
