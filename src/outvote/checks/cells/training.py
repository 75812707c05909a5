"""The table that checks are fitted on, with what several of them need of it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np
import polars as pl
from scipy.stats import rankdata

from outvote.checks.cells.check import Check
from outvote.checks.cells.strata import Classes, Strata
from outvote.core.faults import reporting_bugs
from outvote.core.parallel import parallel_map
from outvote.core.seeds import generator
from outvote.operators.graph import Rows, call, feature, text
from outvote.operators.position import Distribution
from outvote.operators.transform import Transform
from outvote.stats.robust import step_of
from outvote.table.column import Kind, Role
from outvote.table.kinds.category import Category
from outvote.table.kinds.number import Number, count_decimals
from outvote.table.kinds.time import Cycle, Date, Interval
from outvote.table.schema import Schema
from outvote.table.spelling import Spelling
from outvote.table.table import Table
from outvote.table.text import as_text
from outvote.transforms.distinct import distinct_rows

Item = TypeVar("Item")
_MOST_TASKS, _THREADED_ROWS = 64, 4000
_CHECKED_CELLS = 5_000_000  # the most that checks learn from
_LEAST_CHECKED = 1000  # rows, however wide the table
_COMPARED_CELLS = 200_000
_MOST_KEYS, _MOST_STRATIFIED, _STRATA = 200, 24, 10
_MOST_CORRELATED, _CORRELATED_ROWS = 200, 500
_FEW, _COMPARED = 3, 100  # in so few features rows agree by chance, and so many tell them apart


@dataclass(frozen=True, eq=False)
class Numeric:
    """A quantity, a time, or a code or key that is written in digits."""

    feature: int
    role: Role
    node: Any
    values: np.ndarray
    ascending: np.ndarray  # the finite ones
    decimals: int

    @cached_property
    def step(self) -> float:
        return step_of(self.ascending, self.decimals)

    @cached_property
    def distribution(self) -> Distribution:
        return Distribution.fit(self.ascending, self.step)

    @cached_property
    def transforms(self) -> list[Transform]:
        """The plain one first."""
        return Transform.candidates(self.ascending, self.step)

    @cached_property
    def rank(self) -> Any:
        """A node for the share of the training values that lie below the cell's."""
        return self.rank_of(self.node)

    def rank_of(self, node: Any) -> Any:
        values, below, upto = self.distribution.knots
        return call("interpolate", node, values, (below + upto) / 2 / upto[-1])


class Key(NamedTuple):
    """A way to sort the rows into groups: by a label, or by a number that repeats."""

    features: tuple[int, ...]
    node: Any  # each row's group, or `size` for none
    codes: np.ndarray  # the same of the training rows
    size: int
    values: np.ndarray  # what the feature holds in each group, and then NaN
    blank: int  # the group of blank cells, or -1


@dataclass(frozen=True, eq=False)
class Training:
    schema: Schema
    rows: Rows  # all rows of the input, or a large sample
    compared: np.ndarray  # fewer of them, on which a search compares its candidates
    is_whole: bool  # whether `rows` are all
    n_jobs: int | None = None

    @classmethod
    def of(
        cls,
        table: Table,
        kinds: Mapping[str, Kind],
        spelling: Spelling,
        seed: int,
        n_jobs: int | None,
    ) -> tuple[Self, Table]:
        """With the columns' roles inferred; and the whole table, matched to that schema."""
        rng = generator(seed)
        checked = table.draw(rng, max(_CHECKED_CELLS // table.width, _LEAST_CHECKED))
        compared = table[checked].draw(
            rng, int(np.clip(_COMPARED_CELLS // table.width, 2000, 50_000))
        )
        schema = table.infer_schema(checked[compared], checked, kinds, spelling)
        matched, is_whole = (
            replace(table, spelling=None).matched(schema),
            len(checked) == len(table),
        )
        rows = Rows(*(matched if is_whole else matched[checked]).as_rows(schema))
        return cls(schema, rows, compared, is_whole and not table.count_all, n_jobs), matched

    def __len__(self) -> int:
        return len(self.rows)

    def evaluate(self, node: Any, chosen: np.ndarray | None = None) -> Any:
        """On all rows or some, without keeping the steps in memory."""
        return self.rows.take(chosen)[node]

    def column(self, index: int) -> str:
        return self.schema.features[index].column

    def role(self, index: int) -> Role:
        return self._roles[self.column(index)]

    def of_type(self, kind: Any) -> list[int]:
        return [index for index, each in enumerate(self.schema.features) if isinstance(each, kind)]

    def each(self, fit: Callable[[Item], Iterable[Check]], items: Sequence[Item]) -> list[Check]:
        """The checks that `fit` gives for all items, in parallel. Each is or has a feature."""

        def fit_all(task: Sequence[Any]) -> list[Check]:
            checks = list[Check]()
            for item in task:
                with reporting_bugs(column=self.column(getattr(item, "feature", item))):
                    checks += fit(item)
            return checks

        size = 1 + len(items) // _MOST_TASKS
        tasks = (items[start : start + size] for start in range(0, len(items), size))
        return [check for checks in self.map(fit_all, tasks) for check in checks]

    def map(self, work: Callable[[Item], Any], items: Iterable[Item]) -> list[Any]:
        # On short columns, threads would spend longer waiting for each other than working.
        return parallel_map(work, items, self.n_jobs if len(self) >= _THREADED_ROWS else 1)

    @cached_property
    def main_features(self) -> list[int]:
        """For each column that is checked, the feature that stands for its cells."""
        found: dict[str, int] = {}
        for index, each in enumerate(self.schema.features):
            found.setdefault(each.column, index)
        return [*found.values()]

    @cached_property
    def numerics(self) -> list[Numeric]:
        indices = sorted({*self.main_features, *self.of_type(Interval)})
        return [*filter(None, map(self._numeric, indices))]

    @cached_property
    def keys(self) -> list[Key]:
        """Labels come first. Running ones, such as months, will mean another time tomorrow."""
        found = []
        for index in self.of_type(Category):
            category = self.schema.features[index]
            assert isinstance(category, Category)
            if (size := len(category.levels)) > 1:
                node = np.minimum(feature(index), size)
                blank = category.levels.index(None) if None in category.levels else -1
                values = np.r_[np.arange(size), np.nan]
                found.append(Key((index,), node, self.evaluate(node), size, values, blank))
        numbers = (each for each in self.numerics if self._is_number(each.feature))
        found += filter(None, map(self._value_key, numbers))
        return found[:_MOST_KEYS]

    @cached_property
    def correlations(self) -> np.ndarray:
        """Spearman's, among the first of `numerics`. It is 0 between two of one column."""
        numerics = self.numerics[:_MOST_CORRELATED]
        some = np.array([each.values[:: 1 + len(self) // _CORRELATED_ROWS] for each in numerics])
        is_known = np.isfinite(some)
        ranks = rankdata(np.where(is_known, some, np.inf), axis=1)
        ranks = (ranks - (is_known.sum(axis=1, keepdims=True) + 1) / 2) * is_known
        ranks /= np.maximum(np.linalg.norm(ranks, axis=1, keepdims=True), 1)
        columns = np.array([self.column(each.feature) for each in numerics])
        return ranks @ ranks.T * (columns[:, None] != columns)

    @cached_property
    def strata(self) -> Strata:
        """Of the first columns: labels as they are, and numbers by their quantile."""
        nodes = {
            each.feature: np.rint(call("filled", each.rank, 1.1) * _STRATA)
            for each in self.numerics[:_MOST_STRATIFIED]
        }
        nodes |= {index: feature(index) for index in self.of_type(Category)}
        chosen = [index for index in self.main_features if index in nodes][:_MOST_STRATIFIED]
        node = call("stack", *(nodes[index] for index in chosen)) if chosen else None
        return Strata(node, self.schema.column_places[chosen])

    @cached_property
    def classes(self) -> Classes:
        return self.strata.of(self.rows)

    @cached_property
    def is_copy(self) -> np.ndarray:
        """For each row, whether an earlier one is just like it."""
        values = (self.rows[feature(i)] for i in self.of_type(Number | Category)[:_COMPARED])
        numeric, is_copy = [*values], np.zeros(len(self), bool)
        if len(numeric) > _FEW:
            is_copy[:] = True
            is_copy[distinct_rows(np.column_stack(numeric))[0]] = False
        return is_copy

    def labels(self, key: Key, codes: np.ndarray) -> dict[str, Any]:
        """A fact for the wording: the commonest spelling of these values, if they are times."""
        read = self.schema.features[key.features[0]]
        if type(read) is not Date or (cells := self.rows[text(read.column)]).dtype != pl.String:
            return {}
        rows = np.flatnonzero(np.isin(key.codes, codes) & np.isfinite(key.values[key.codes]))
        written = pl.DataFrame({"value": key.values[key.codes[rows]], "text": as_text(cells[rows])})
        rising = written.group_by("value", "text").len().sort("len", "text")
        return {"labels": dict(rising.select("value", "text").rows())}

    def is_cycle(self, key: Key) -> bool:
        return any(isinstance(self.schema.features[index], Cycle) for index in key.features)

    @cached_property
    def _roles(self) -> dict[str, Role]:
        return {each.name: each.role for each in self.schema.columns}

    def _is_number(self, index: int) -> bool:
        return isinstance(self.schema.features[index], Number)

    def _numeric(self, index: int) -> Numeric | None:
        read, role = self.schema.features[index], self.role(index)
        if isinstance(read, Number):
            node, decimals = feature(index), read.decimals
            role = "time" if isinstance(read, Date) else "quantity"
        elif role in ("code", "key", "time"):
            node, decimals = call("as_number", text(read.column)), 0
        else:
            return None
        values = self.evaluate(node)
        ascending = np.sort(values[np.isfinite(values)])
        if not len(ascending) or (
            not isinstance(read, Number) and 2 * len(ascending) < len(values)
        ):
            return None
        if role == "key":  # the model is to hold no one's number
            spread = ascending[3 * len(ascending) // 4] - ascending[len(ascending) // 4]
            unit = 10 ** np.floor(np.log10(max(spread / 30, 1)))
            node, ascending = np.rint(node / unit), np.rint(ascending / unit)
            values, decimals = self.evaluate(node), count_decimals(ascending)
        return Numeric(index, role, node, values, ascending, decimals)

    def _value_key(self, numeric: Numeric) -> Key | None:
        is_first = np.diff(numeric.ascending, prepend=np.nan) != 0
        has_blanks = bool(np.isnan(numeric.values).any())
        if not 1 < is_first.sum() + has_blanks <= 0.6 * len(numeric.ascending):
            return None
        levels = np.r_[numeric.ascending[is_first], [np.nan] * has_blanks]
        node, blank = (
            call("find_number", numeric.node, levels),
            len(levels) - 1 if has_blanks else -1,
        )
        codes, values = self.evaluate(node), np.r_[levels, np.nan]
        return Key((numeric.feature,), node, codes, len(levels), values, blank)
