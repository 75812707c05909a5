"""Expressions on rows that are written like NumPy, saved as data, and evaluated on demand."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.lib.mixins import NDArrayOperatorsMixin

from outvote.core.record import Record
from outvote.operators.functions import FUNCTIONS

_SOURCES = ("feature", "text")


@dataclass(frozen=True, eq=False)
class Operator(Record, ABC):
    """A function of rows that has fitted state. Given nodes, it makes a node."""

    @abstractmethod
    def apply(self, *inputs: Any) -> Any:
        """The result for each row, from that row's inputs alone. Rows lie along the first axis."""

    def evaluate(self, rows: "Rows", inputs: Sequence[Any]) -> Any:
        return self.apply(*map(rows.get, inputs))

    def __call__(self, *inputs: Any) -> Any:
        """The node, which stands for an array wherever it is used."""
        return Node(self, inputs)


@dataclass(frozen=True, eq=False)
class Node(Record, NDArrayOperatorsMixin):
    """An operator, or the name of one of `FUNCTIONS`, with its inputs: nodes or constants.

    Arithmetic, comparisons and those NumPy functions that are in `FUNCTIONS` give further nodes.
    """

    operator: Operator | str
    inputs: tuple[Any, ...]

    __hash__ = object.__hash__

    def __post_init__(self) -> None:
        own = self.operator
        if not (
            own in FUNCTIONS or own in _SOURCES if type(own) is str else isinstance(own, Operator)
        ):
            raise ValueError(f"there is no operator {own!r}")

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        return NotImplemented if method != "__call__" or options else Node(ufunc.__name__, inputs)

    def __array_function__(self, function: Callable, _: Any, inputs: tuple, options: dict) -> Any:
        return NotImplemented if options else Node(function.__name__, inputs)

    def __bool__(self) -> bool:
        raise TypeError("a node has no value until it is evaluated; use np.where")


def call(function: str, *inputs: Any) -> Any:
    """The node for one of `FUNCTIONS`."""
    return Node(function, inputs)


@cache
def feature(index: int) -> Any:
    """The values of one of the schema's features."""
    return Node("feature", (index,))


@lru_cache(4096)
def text(column: str) -> Any:
    """A column's cells as they are written, or nulls if the table lacks it."""
    return Node("text", (column,))


class Rows:
    """Some rows of a table. `rows[node]` evaluates a node on them, and keeps the result."""

    def __init__(self, features: Sequence[Any], columns: Mapping[str, pl.Series]) -> None:
        self._features, self._columns = features, columns
        self._size, self._known = len(features[0]), dict[Node, Any]()
        self._parent: Rows | None = None
        self._chosen: np.ndarray | None = None

    def __len__(self) -> int:
        return self._size

    def __getitem__(self, node: Any) -> Any:
        with np.errstate(all="ignore"):  # NaN and infinity stand for blanks and words
            return self.get(node)

    def get(self, node: Any) -> Any:
        """As `rows[node]`, for use inside an operator. A constant is its own value."""
        if type(node) is not Node:
            return node
        if (value := self._known.get(node)) is None:
            value = self._known[node] = self._compute(node)
        return value

    def take(self, chosen: np.ndarray | None = None) -> Self:
        """These rows, or all. They use what is known here, and keep their own results apart."""
        child = type(self)(self._features, self._columns)
        child._parent, child._chosen = self, chosen
        child._size = self._size if chosen is None else len(chosen)
        return child

    def assuming(self, node: Any, values: np.ndarray) -> Self:
        """Other rows, of which only what follows from these values of the node can be evaluated."""
        return type(self)([values], {}).given(node, values)

    def given(self, node: Any, values: np.ndarray) -> Self:
        """The same rows, as if the node had these values."""
        rows = self.take()
        rows._known[node] = values
        return rows

    def replacing(self, features: Mapping[int, Any]) -> Self:
        """The same rows with other values for some features, and nothing evaluated yet."""
        values = [features.get(i, self.get(feature(i))) for i in range(len(self._features))]
        return type(self)(values, {name: self.get(text(name)) for name in self._columns})

    def _compute(self, node: Node) -> Any:
        operator, parent = node.operator, self._parent
        is_source = type(operator) is str and operator in _SOURCES
        if parent is not None and (is_source or parent._has(node)):
            value = parent.get(node)
            return value if self._chosen is None else value[self._chosen]
        if isinstance(operator, Operator):
            return operator.evaluate(self, node.inputs)
        if not is_source:
            return FUNCTIONS[operator](*map(self.get, node.inputs))
        if operator == "feature":
            return self._features[node.inputs[0]]
        if (column := self._columns.get(node.inputs[0])) is not None:
            return column
        return pl.Series(dtype=pl.String).clear(self._size)

    def _has(self, node: Node) -> bool:
        return node in self._known or (self._parent is not None and self._parent._has(node))
