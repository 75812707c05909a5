"""The learnt verdict: boosted trees that turn a cell's measurements into its odds of being wrong.

A first pass sees each cell by itself. A second also sees the first one's verdicts on the rest of
the row and on the whole column. `python -m training` makes the weights.
"""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from functools import cache, cached_property
from importlib.resources import files
from typing import Any, NamedTuple, Self

import numpy as np
from safetensors.numpy import load
from scipy.special import expit

from outvote.checks.cells.check import Check, names_of
from outvote.checks.cells.strata import Classes
from outvote.core.record import Record
from outvote.kernels.jit import kernel
from outvote.operators.graph import Operator, Rows, call
from outvote.operators.trees import Trees
from outvote.stats.robust import median_of

FLOOR = -7.0  # log odds of a cell that is not suspected, and the least of any
MISSING = -1e30  # stands for a measurement that does not apply, and is below every other
CONTEXT = (
    "first",  # the cell's own log odds, from the first pass
    "row_highest",  # of the row's other cells
    "row_wrong",  # how many of those are likelier wrong than right
    "given_highest",  # of the cells that the checks which suspect it rest on
    "dependent_highest",  # of the cells that are suspected by a check which rests on it
    "dependents",  # how many of those there are
    "column_wrong",  # the share of the column's training cells that are likelier wrong than right
    "column_expected",  # their mean probability
    "column_doubtful",  # how many are neither clearly wrong nor clearly right
    "column_surest",  # the median log odds of those that are likelier wrong, less its own
    "table_wrong",  # the same share, in the median column
    "table_doubtful",
    "cohesion_highest",  # of the rows in which the column's cell is doubted
    "cohesion_mean",
)
_DOUBTED = -1.5
WEIGHTS_FILE = "weights.safetensors"


@dataclass(frozen=True, eq=False)
class Weights(Record):
    names: list[str]  # of the measurements. The second pass has `CONTEXT` after them.
    first: Trees
    second: Trees | None  # what it adds to the first one's log odds

    @classmethod
    def read(cls, content: bytes) -> Self:
        arrays = load(content)
        passes = (
            Trees(*(arrays[f"{name}.{each.name}"] for each in fields(Trees)))
            for name in ("first", "second")
        )
        return cls(json.loads(arrays["names"].tobytes()), *passes)


@cache
def learnt_weights() -> Weights:
    return Weights.read(files(__package__).joinpath(WEIGHTS_FILE).read_bytes())


class Measured(NamedTuple):
    """The suspected cells of one column."""

    column: int
    rows: np.ndarray
    values: np.ndarray  # (cell, measurement)


class _Inputs(NamedTuple):
    suspect: Any
    constants: np.ndarray
    blocks: list[tuple[np.ndarray, Any]]  # for each column of a node, its place or -1


@dataclass(frozen=True, eq=False)
class Combiner(Operator):
    """Each cell's log odds of being wrong, laid out (row, column)."""

    weights: Weights
    checks: list[Check]
    columns: np.ndarray  # for each feature, the place of its column
    summaries: np.ndarray  # (column, those of `CONTEXT` that are the same for all its cells)
    ordinary: dict[int, Any]  # by column: a node for the cells whose value alone needs no measuring

    def apply(self, rows: Rows) -> np.ndarray:
        return self.second_pass(rows, *self.first_pass(rows))

    def evaluate(self, rows: Rows, inputs: Sequence[Any]) -> np.ndarray:
        return self.apply(rows)

    def measure(self, rows: Rows) -> Iterator[Measured]:
        return filter(None, (self._measure(rows, column) for column in range(len(self._inputs))))

    def first_pass(self, rows: Rows, each: Callable = map) -> tuple[np.ndarray, list[Measured]]:
        """The log odds of all cells, and the measurements of those that are above the floor.

        `each` is called like `map`, on the columns.
        """
        odds = np.full((len(rows), len(self._inputs)), FLOOR)

        def judge(column: int) -> Measured | None:
            if (measured := self._measure(rows, column)) is None:
                return None
            found = self.weights.first.apply(measured.values)
            chosen = measured.rows[is_open := found > FLOOR]
            odds[chosen, column] = found[is_open]
            return Measured(column, chosen, measured.values[is_open]) if len(chosen) else None

        return odds, [*filter(None, each(judge, range(len(self._inputs))))]

    def _measure(self, rows: Rows, column: int) -> Measured | None:
        suspect, constants, blocks = self._inputs[column]
        if suspect is None or not len(chosen := np.flatnonzero(rows[suspect])):
            return None
        cells, values = rows.take(chosen), np.empty((len(chosen), len(constants)), np.float32)
        values[:] = constants
        with np.errstate(all="ignore"):
            for places, node in blocks:
                block = np.ascontiguousarray(cells.get(node), float)
                _place(block.reshape(len(chosen), -1), places, values)
        return Measured(column, chosen, values)

    def second_pass(self, rows: Rows, odds: np.ndarray, kept: list[Measured]) -> np.ndarray:
        found = odds.copy()
        for column, chosen, values in (
            self.in_context(rows, odds, kept) if self.weights.second else ()
        ):
            added = self.weights.second.apply(values)  # type: ignore[union-attr]
            found[chosen, column] = np.maximum(odds[chosen, column] + added, FLOOR)
        return found

    def in_context(self, rows: Rows, odds: np.ndarray, kept: list[Measured]) -> Iterator[Measured]:
        """The measurements, followed by `CONTEXT`."""
        # With these, a row's other cells need not be looked at again for each of its columns.
        likeliest, wrong = odds.argmax(axis=1), (odds > 0).sum(axis=1)
        padded = np.c_[odds, np.full(len(odds), FLOOR)]
        second, highest = np.partition(padded, -2, axis=1)[:, -2:].T if kept else (odds, odds)
        for column, chosen, values in kept:
            own, context = odds[chosen, column], np.full((len(CONTEXT), len(chosen)), FLOOR, "f4")
            context[0], context[2], context[5] = own, wrong[chosen] - (own > 0), 0
            context[1] = np.where(likeliest[chosen] == column, second[chosen], highest[chosen])
            for place, links in enumerate(self._links[column], 3):
                for suspect, others in links:
                    if (is_suspect := rows.get(suspect)[chosen]).any():
                        linked = odds[chosen[is_suspect, None], others].max(axis=1)
                        context[place, is_suspect] = np.maximum(context[place, is_suspect], linked)
                        context[5] += is_suspect * (place == 4)
            context[6:] = self.summaries[column, :, None]
            context[CONTEXT.index("column_surest")] -= own
            yield Measured(column, chosen, np.ascontiguousarray(np.hstack([values, context.T])))

    def knowing(self, odds: np.ndarray, classes: Classes) -> Self:
        """With the summaries of a first pass over training rows, which are in these classes."""
        wrong, doubtful = (odds > 0).mean(axis=0), (np.abs(odds) < 3).sum(axis=0)
        table = np.tile([np.median(wrong), doubtful.mean()], (len(wrong), 1))
        means = (expit(odds) - expit(FLOOR)).mean(axis=0)
        surest = [median_of(each[each > 0]) for each in odds.T]
        cohesion = [
            classes.cohesion(rows, np.zeros_like(rows), 1, column)[0]
            for column, rows in enumerate(map(np.flatnonzero, odds.T > _DOUBTED))
        ]
        summaries = np.c_[wrong, means, doubtful, surest, table, np.fmax(cohesion, MISSING)]
        summarised = replace(self, summaries=summaries)
        vars(summarised)["_inputs"] = self._inputs
        return summarised

    @cached_property
    def _inputs(self) -> list[_Inputs]:
        places = {name: place for place, name in enumerate(self.weights.names)}

        @cache
        def known(entry: str) -> np.ndarray:
            return np.array([places.get(name, -1) for name in names_of(entry)])

        inputs = []
        for column, checks in enumerate(self._by_column):
            constants = np.full(len(places), MISSING, np.float32)
            given = {
                places[k]: v for each in checks for k, v in each.constants.items() if k in places
            }
            constants[[*given]] = np.minimum(np.fmax([*given.values()], MISSING), -MISSING)
            blocks = [(known(entry), node) for each in checks for entry, node in each.measurements]
            suspects = [each.suspect for each in checks if each.suspect is not None]
            if column in self.ordinary:
                related = [c.suspect for c in checks if c.features[1:] or c.kind == "match"]
                suspects = [~self.ordinary[column] & call("either", *suspects), *related]
            inputs.append(
                _Inputs(call("either", *suspects) if suspects else None, constants, blocks)
            )
        return inputs

    @cached_property
    def _by_column(self) -> list[list[Check]]:
        found = [list[Check]() for _ in range(self.columns.max() + 1)]
        for check in self.checks:
            found[self.columns[check.features[0]]].append(check)
        return found

    @cached_property
    def _links(self) -> list[tuple[list[tuple[Any, list[int]]], ...]]:
        """For each column: its checks that rest on other columns, and those that rest on it."""
        links = [(list[Any](), list[Any]()) for _ in self._by_column]
        for check in (each for each in self.checks if each.features[1:]):
            subject, *given = self.columns[[*check.features]].tolist()
            links[subject][0].append((check.suspect, given))
            for other in given:
                links[other][1].append((check.suspect, [subject]))
        return links  # type: ignore[return-value]


@kernel
def _place(block: np.ndarray, places: np.ndarray, values: np.ndarray) -> None:
    """Copies measurements to where the trees read them, as finite numbers."""
    for row in range(len(values)):
        for index in range(min(len(places), block.shape[1])):
            if places[index] >= 0:
                own = block[row, index]
                values[row, places[index]] = min(own, -MISSING) if own > MISSING else MISSING
