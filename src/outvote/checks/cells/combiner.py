"""The learnt verdict, which turns a cell's measurements into its odds of being wrong.

A first pass sees each cell by itself. A second also sees the first one's verdicts on the rest of
the row and on the whole column.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import expit, logit

from outvote.checks.cells.check import Check, names_of
from outvote.checks.cells.context import CONTEXT, OF_ROW, summarise
from outvote.checks.cells.strata import Classes
from outvote.checks.cells.weights import FLOOR, Weights
from outvote.core.validation import check_array
from outvote.kernels.jit import kernel
from outvote.operators.graph import Operator, Rows, call
from outvote.operators.network import MISSING


class Measured(NamedTuple):
    """The suspected cells of one column."""

    column: int
    rows: np.ndarray
    values: np.ndarray  # (cell, measurement)

    def only(self, mask: np.ndarray) -> "Measured | None":
        return Measured(self.column, self.rows[mask], self.values[mask]) if mask.any() else None


class _Inputs(NamedTuple):
    suspect: Any
    constants: np.ndarray
    blocks: list[tuple[np.ndarray, Any]]  # for each column of a node, its place or -1


@dataclass(frozen=True, eq=False)
class Combiner(Operator):
    """Each cell's log odds of being wrong, laid out (row, column).

    A last column has the highest log odds that one of some cells which disagree is wrong.
    """

    weights: Weights
    checks: list[Check]
    columns: np.ndarray  # for each feature, the place of its column
    bands: np.ndarray  # the log odds at which each begins. Cells below them get no second pass.
    summaries: np.ndarray  # as `summarise` gives them
    ordinary: dict[int, Any]  # by column: a node for the cells whose value alone needs no measuring
    most_shifted: float = 1.5  # log odds, when the blame is shared out

    def __post_init__(self) -> None:
        check_array("columns", self.columns, np.int64, None)

    def apply(self, rows: Rows) -> np.ndarray:
        return self.second_pass(rows, *self.first_pass(rows))

    def evaluate(self, rows: Rows, inputs: Sequence[Any]) -> np.ndarray:
        return self.apply(rows)

    def measure(self, rows: Rows) -> Iterator[Measured]:
        return filter(None, (self._measure(rows, column) for column in range(len(self._inputs))))

    def first_pass(self, rows: Rows, each: Callable = map) -> tuple[np.ndarray, list[Measured]]:
        """The log odds of all cells, and the measurements of those that deserve a second look.

        `each` is called like `map`.
        """

        def screen(column: int) -> Measured | None:
            measured = self._measure(rows, column)
            return measured and measured.only(self.weights.passes(measured.values))

        odds, kept = np.full((len(rows), len(self._inputs)), FLOOR), []
        passed = [*filter(None, each(screen, range(len(self._inputs))))]
        verdicts = self.weights.log_odds([own.values for own in passed], each)
        for own, found in zip(passed, verdicts, strict=True):
            odds[own.rows, own.column] = np.maximum(found[:, 0], FLOOR)
            kept.append(own.only(found.max(axis=1) > self.bands[0]))
        return odds, [*filter(None, kept)]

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

    def second_pass(
        self, rows: Rows, odds: np.ndarray, kept: list[Measured], each: Callable = map
    ) -> np.ndarray:
        """The operator's result, from that of `first_pass`."""
        found = np.c_[odds, np.full(len(odds), FLOOR)]
        inputs = [own.values for own in self.in_context(rows, odds, kept)]
        verdicts = self.weights.log_odds(inputs, each)
        for (column, chosen, _), verdict in zip(kept, verdicts, strict=True):
            found[chosen, column] = np.maximum(verdict[:, 0], FLOOR)
        chances = expit(found) - expit(FLOOR)
        for (column, chosen, _), verdict in zip(kept, verdicts, strict=True):
            given, ties = self.linked(rows, column, chosen, chances, pool=np.sum)
            others = np.maximum(given, self.linked(rows, column, chosen, chances, False)[0])
            if (some := others > MISSING).any():
                own, either = verdict[some].T
                shared = _share_blame(own, either, others[some], self.most_shifted)
                found[chosen[some], column] = np.maximum(shared, FLOOR)
            if (some := ties > 0).any():  # a tie is broken only as far as its cells are doubted
                summed = logit(np.minimum(chances[chosen, column] + given, 1)[some])
                either = np.minimum(verdict[some, 1], summed + 2 * self.most_shifted)
                found[chosen[some], -1] = np.maximum(found[chosen[some], -1], either)
        return found

    def in_context(self, rows: Rows, odds: np.ndarray, kept: list[Measured]) -> Iterator[Measured]:
        """The measurements, followed by `CONTEXT`."""
        # With these, a row's other cells need not be looked at again for each of its columns.
        likeliest, wrong = odds.argmax(axis=1), (odds > 0).sum(axis=1)
        padded = np.c_[odds, np.full(len(odds), FLOOR)]
        second, highest = np.partition(padded, -2, axis=1)[:, -2:].T if kept else (odds, odds)
        for column, chosen, values in kept:
            own, found = odds[chosen, column], np.empty((len(chosen), len(CONTEXT)), np.float32)
            found[:, 0], found[:, 2] = own, wrong[chosen] - (own > 0)
            found[:, 1] = np.where(likeliest[chosen] == column, second[chosen], highest[chosen])
            found[:, 3] = self.linked(rows, column, chosen, odds)[0]
            found[:, 4], found[:, 5] = self.linked(rows, column, chosen, odds, are_given=False)
            found[:, len(OF_ROW) :] = self.summaries[column, self.bands.searchsorted(own)]
            yield Measured(column, chosen, np.hstack([values, found]))

    def linked(
        self,
        rows: Rows,
        column: int,
        chosen: np.ndarray,
        odds: np.ndarray,
        are_given: bool = True,
        pool: Callable = np.max,
    ) -> tuple[np.ndarray, np.ndarray]:
        """The highest `odds` of cells that each chosen one disagrees with, and in how many ways.

        Those cells `are_given` to a check that suspects it, or else are suspected because of it.
        `pool` makes one number of a check's several cells.
        """
        highest, count = np.full(len(chosen), MISSING), np.zeros(len(chosen))
        for suspect, others in self._links[column][not are_given]:
            if len(some := np.flatnonzero(rows.get(suspect)[chosen])):
                theirs = pool(odds[chosen[some, None], others], axis=1)
                highest[some], count[some] = np.maximum(highest[some], theirs), count[some] + 1
        return highest, count

    def knowing(self, odds: np.ndarray, classes: Classes) -> Self:
        """With the summaries of a first pass over training rows, which are in these classes."""
        summarised = replace(self, summaries=summarise(odds, FLOOR, classes))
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


def _share_blame(
    own: np.ndarray, either: np.ndarray, others: np.ndarray, most: float
) -> np.ndarray:
    """Cells' log odds, moved towards their share of the log odds that `either` side is wrong.

    The network judges each cell alone, so two that disagree could both be blamed, or neither.
    `others` is the probability of the other side.
    """
    chance = expit(own)
    shift = logit(expit(either) * chance / (chance + others + 1e-9)) - own
    return own + np.where(chance > others, shift.clip(0, most), shift.clip(-most, 0))


@kernel
def _place(block: np.ndarray, places: np.ndarray, values: np.ndarray) -> None:
    """Copies measurements to where the weights read them, as finite numbers."""
    for row in range(len(values)):
        for index in range(min(len(places), block.shape[1])):
            if places[index] >= 0:
                own = block[row, index]
                values[row, places[index]] = min(own, -MISSING) if own > MISSING else MISSING
