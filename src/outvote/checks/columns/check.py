"""Finds a table's faults in its sample, and then their rows in every part."""

from collections.abc import Iterator
from typing import Self

import numpy as np

from outvote.checks.across import Setting, TableCheck
from outvote.checks.columns import finders
from outvote.checks.columns.fault import Cases, Fault
from outvote.checks.columns.invariants import remembered_faults
from outvote.checks.columns.parsed import Parsed
from outvote.checks.evidence import Evidence
from outvote.core.faults import reporting_bugs
from outvote.core.modules import modules_of
from outvote.table.column import Feature
from outvote.table.table import Table

MEMORY = "invariants"


class ColumnFaults(TableCheck):
    """A later file is searched afresh, and is also held to the invariants that training kept."""

    name = "columns"

    def __init__(self, setting: Setting) -> None:
        self._sample, self._seen = Parsed(setting.sample, setting.schema), 0
        faults = [*self._find()]
        if setting.is_training:
            kept = [each.facts["invariant"] for each in faults if "invariant" in each.facts]
            setting.memory[MEMORY] = kept
        else:
            known = remembered_faults(setting.memory.get(MEMORY, []))
            faults = [*{(f.kind, f.columns, f.variant): f for f in [*faults, *known]}.values()]
        self._found = [(fault, list[Cases]()) for fault in faults]

    @classmethod
    def begin(cls, setting: Setting) -> Self:
        return cls(setting)

    def see(self, part: Table) -> None:
        table = self._sample if part is self._sample.table else Parsed(part, self._sample.schema)
        for fault, parts in self._found:
            with reporting_bugs(fault.kind, fault.columns[0]), np.errstate(all="ignore"):
                parts += filter(None, [fault.cases(table, self._seen)])
        self._seen += len(part)

    def measure(self) -> list[Evidence]:
        features: dict[str, Feature] = {}
        for each in self._sample.schema.features:
            features.setdefault(each.column, each)
        return [
            fault.evidence(parts, tuple(features[name] for name in fault.columns[:2]))
            for fault, parts in self._found
            if parts
        ]

    def _find(self) -> Iterator[Fault]:
        for module in modules_of(finders):
            with reporting_bugs(module.__name__.rpartition(".")[2]), np.errstate(all="ignore"):
                found = [*module.find(self._sample)]
            yield from found
