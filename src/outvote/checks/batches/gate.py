"""The gate: a sample of the batch, beside the profile of the training table."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from itertools import combinations
from typing import Self

import numpy as np
import polars as pl

from outvote.checks.across import WATCHED, Setting, TableCheck
from outvote.checks.batches.changes import Change, find_change
from outvote.checks.batches.comparing import Comparison, differs
from outvote.checks.batches.identifiers import MEMORY as IDENTIFIERS
from outvote.checks.batches.identifiers import count_identifiers, find_lost
from outvote.checks.batches.profile import Profile
from outvote.checks.batches.watched import Watched
from outvote.checks.evidence import Evidence, Scope
from outvote.core.seeds import generator, sample_rows
from outvote.operators import graph
from outvote.table.column import Feature
from outvote.table.kinds.category import Category
from outvote.table.kinds.time import Cycle, Date
from outvote.table.table import Table
from outvote.table.text import tidy
from outvote.table.times import DAY

_FALSE_ALARMS = 0.002  # of healthy batches, shared among all tests
_EXAMINED = 5000  # rows. Any change that is large enough to matter shows in so many.
_LEAST_FAILING, _TIMES_USUAL = 0.05, 3  # for a relation to be broken, or odd rows to be too many
_TIGHT = 0.5  # a relation whose error is higher only tends to hold
_EXACT = 0.1  # and one whose error is higher may go with the weather, from day to day
_MOST_SWAPPED = 12  # changed columns that are tried in pairs
_FORMAT_1 = (
    "this model is from outvote 0.1.0, so the batch was compared only by its blanks, its "
    "categories and three quantiles of each number, and not by its relations; scan the training "
    "file again for the rest"
)


class Gate(TableCheck):
    """With the option `watched`, it only adds to what the earlier batches have shown."""

    name, options = "batch", (WATCHED,)

    def __init__(self, setting: Setting, profile: Profile) -> None:
        self._setting, self._profile, self._features = setting, profile, setting.schema.features
        self._watched: Watched | None = setting.options.get(WATCHED)
        self._table = setting.sample[sample_rows(generator(0), len(setting.sample), _EXAMINED)]
        self._frame = self._table.frame([each.name for each in setting.schema.columns])
        self._chance = _chance(profile)
        self.notes = (_FORMAT_1,) if len(profile.failures) < len(setting.cells.ties) else ()
        self.notes += self._watched.notes if self._watched else ()

    @classmethod
    def begin(cls, setting: Setting) -> Self | None:
        return cls(setting, setting.profile) if setting.profile else None

    def see(self, part: Table) -> None:
        pass

    def measure(self) -> list[Evidence]:
        setting, watched = self._setting, self._watched
        identifiers = count_identifiers(setting.schema, self._frame)
        if setting.is_training and identifiers:
            setting.memory[IDENTIFIERS] = identifiers
        if watched:
            found = [Evidence(Scope.CONTEXT, WATCHED, (), measurements=watched._asdict())]
            if setting.is_training or np.isnan(watched.odd_share):
                return [*found, *watched.changes]
            return [*found, *self._explained(watched.changes), *self._broken_relations(_EXACT)]
        if setting.is_training:
            return []
        lost = find_lost(setting.memory.get(IDENTIFIERS, {}), identifiers, self._chance)
        return [*self._changes(), *lost, *self._broken_relations(_TIGHT)]

    @cached_property
    def _rows(self) -> graph.Rows:
        return graph.Rows(*self._table.as_rows(self._setting.schema))

    @cached_property
    def _last_rows(self) -> graph.Rows:
        assert self._watched
        schema, rows = self._setting.schema, self._watched.earlier.tail(len(self._table))
        if not len(rows):
            return self._rows
        return graph.Rows(*Table(rows).matched(schema).as_rows(schema))

    def _explained(self, changes: list[Evidence]) -> list[Evidence]:
        """The training table may show that columns were swapped, or their labels renamed."""
        if not (changed := {each.columns[0] for each in changes if each.columns}):
            return changes
        plainer = [
            e for e in self._changes() if e.kind in ("swap", "renamed") and {*e.columns} <= changed
        ]
        told = {name for each in plainer for name in each.columns}
        return [
            *plainer,
            *(e for e in changes if e.kind == "schema" or not told & {*e.columns[:1]}),
        ]

    def _changes(self) -> Iterator[Evidence]:
        changed = {}
        for histogram in self._profile.histograms:
            feature = self._features[histogram.feature]
            values = _with_blanks(
                feature, self._rows[graph.feature(histogram.feature)], self._frame
            )
            compared = Comparison(histogram, values, self._chance)
            is_partial = isinstance(feature, Cycle) and not self._spans_a_day(feature.column)
            if feature.column in changed or is_partial:
                continue
            if change := find_change(feature, compared, self._frame[feature.column]):
                changed[feature.column] = change, compared
        for a, b in combinations([*changed][:_MOST_SWAPPED], 2):
            if a in changed and b in changed and self._are_swapped(changed[a][1], changed[b][1]):
                yield replace(
                    self._evidence(Change("swap", {}, b), changed.pop(a)[1]), columns=(a, b)
                )
                del changed[b]
        yield from (self._evidence(*each) for each in changed.values())

    def _evidence(self, change: Change, compared: Comparison) -> Evidence:
        """Its strength is the share of the rows that would have to change their bin."""
        feature = self._features[compared.histogram.feature]
        before, after = (counts / counts.sum() for counts in (compared.before, compared.after))
        strength, facts = (
            float(np.abs(before - after).sum() / 2),
            change.facts | {"compared": compared},
        )
        columns = (feature.column,)
        return Evidence(
            Scope.BATCH,
            change.kind,
            columns,
            strength=strength,
            variant=change.variant,
            features=(feature,),
            measurements=facts,
        )

    def _spans_a_day(self, column: str) -> bool:
        """Some hours of a day are no sample of all."""
        for index, each in enumerate(self._features):
            if type(each) is Date and each.column == column:
                times = self._rows[graph.feature(index)]
                return bool(len(times := times[np.isfinite(times)]) and np.ptp(times) >= 0.9 * DAY)
        return False

    def _are_swapped(self, first: Comparison, second: Comparison) -> bool:
        if first.is_alike() or second.is_alike():  # then only its blanks have changed
            return False
        a, b = (self._features[each.histogram.feature] for each in (first, second))
        swapped = replace(
            self._table, data=self._frame.rename({a.column: b.column, b.column: a.column})
        )
        values = (_with_blanks(each, swapped.values(each), swapped.frame()) for each in (a, b))
        pairs = zip((first, second), values, strict=True)
        return all(replace(compared, values=theirs).is_alike() for compared, theirs in pairs)

    def _broken_relations(self, loosest: float) -> Iterator[Evidence]:
        """A model of format 1 does not know how often its relations failed in training."""
        learnt = self._profile.histograms[0].counts.sum() if self._profile.histograms else 0
        for check, usual in zip(self._setting.cells.ties, self._profile.failures, strict=False):
            features = [self._features[index] for index in check.features]
            if any(
                isinstance(f, Date | Cycle) or (isinstance(f, Category) and f.running)
                for f in features
            ):
                continue
            if type(check.error) is float and check.error >= loosest:
                continue
            is_failing = self._rows[fails := check.suspect & (check.error < loosest)]
            if self._watched and is_failing.mean() > _LEAST_FAILING:
                usual = max(
                    usual, self._last_rows[fails].mean()
                )  # growing totals drift away from any model
            if _is_far_more(
                usual * learnt, learnt, is_failing.sum(), len(is_failing), self._chance
            ):
                columns = tuple(dict.fromkeys(each.column for each in features))
                yield Evidence(Scope.BATCH, "broken", columns, strength=float(is_failing.mean()))


def flood(usual: np.ndarray, odd: np.ndarray, profile: Profile, lately: float) -> list[Evidence]:
    """From which of the training rows were odd, and which of the batch's are.

    The share that was odd `lately` counts if it is more. If it is NaN, nothing is known yet.
    """
    if np.isnan(lately):
        return []
    if lately * len(usual) > usual.sum():
        usual = np.arange(len(usual)) < lately * len(usual)
    if not (
        len(usual) and _is_far_more(usual.sum(), len(usual), odd.sum(), len(odd), _chance(profile))
    ):
        return []
    return [
        Evidence(
            Scope.BATCH, "flood", (), measurements={"before": usual.mean(), "after": odd.mean()}
        )
    ]


def _chance(profile: Profile) -> float:
    """Of a false alarm in each test."""
    return _FALSE_ALARMS / (4 * len(profile.histograms) + 1)


def _is_far_more(
    before: float, of_before: float, after: float, of_after: float, chance: float
) -> bool:
    is_large = after / of_after >= _LEAST_FAILING + _TIMES_USUAL * before / of_before
    return is_large and differs(before, of_before, after, of_after, chance)


def _with_blanks(feature: Feature, values: np.ndarray, frame: pl.DataFrame) -> np.ndarray:
    """A category's blank gets its own code, even if training saw none."""
    if type(feature) is Category and len(new := np.flatnonzero(values == len(feature.levels))):
        values = values.copy()
        values[new] += tidy(frame[feature.column][new]).is_null().to_numpy()
    return values
