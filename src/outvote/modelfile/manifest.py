"""A fitted model as JSON that refers to arrays, and back. Only registered classes are built."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import cache
from typing import Any

import numpy as np

from outvote.core.record import Record
from outvote.modelfile.registry import class_named, name_of

_PLAIN = frozenset({str, int, float, bool, type(None)})


@dataclass
class Saved:
    """An object as a file has it, before any class is looked up."""

    name: str
    state: dict[str, Any]


def _is_plain(items: list | tuple) -> bool:
    """Most of a model's values are in long lists of labels, which need no visit one by one."""
    return _PLAIN.issuperset(map(type, items))


def encode(model: Any) -> tuple[Any, dict[str, np.ndarray]]:
    arrays: dict[int, np.ndarray] = {}  # by identity, so that a shared array is stored once
    numbers: dict[int, int] = {}
    records: dict[int, int] = {}  # likewise, since the nodes of a graph share their inputs

    def node(value: Any) -> Any:
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if isinstance(value, np.generic):
            return value.item()
        if isinstance(value, np.random.Generator | np.random.RandomState):
            return None  # spent in fitting
        if isinstance(value, np.ndarray):
            if value.dtype.kind in "OU":
                return {"texts": value.tolist()}
            arrays[id(value)] = value
            return {"array": numbers.setdefault(id(value), len(numbers))}
        if isinstance(value, list):
            return value if _is_plain(value) else [node(each) for each in value]
        if isinstance(value, tuple | range):
            return {"tuple": [node(each) for each in value]}
        if isinstance(value, dict):
            return {"dict": [[node(key), node(each)] for key, each in value.items()]}
        if id(value) in records:
            return {"record": records[id(value)]}
        if (registered := name_of(type(value))) is None:
            raise TypeError(
                f"a model file holds only outvote's own parts, and {value!r} is not one; "
                "use pickle or joblib for this model"
            )
        names = (
            [each.name for each in fields(value)]
            if isinstance(value, Record)
            else sorted(vars(value))
        )
        state = {name: node(getattr(value, name)) for name in names if not name.startswith("_")}
        if not isinstance(value, Record):
            return {"class": registered, "state": state}
        return {
            "class": registered,
            "state": state,
            "id": records.setdefault(id(value), len(records)),
        }

    tree = node(model)
    return tree, {str(numbers[key]): np.asarray(each, order="C") for key, each in arrays.items()}


def parse(tree: Any, arrays: dict[str, np.ndarray]) -> Any:
    """The manifest as plain values, arrays and `Saved` objects."""

    records: dict[int, Saved] = {}

    def value(node: Any) -> Any:
        match node:
            case list():
                return node if _is_plain(node) else [value(each) for each in node]
            case {"array": number}:
                return arrays[str(number)]
            case {"texts": texts}:
                return np.array(texts, object)
            case {"tuple": items}:
                return tuple(value(items))
            case {"dict": items}:
                return dict(value(items))
            case {"class": name, "state": state}:
                saved = Saved(name, {key: value(each) for key, each in state.items()})
                records[node.get("id")] = saved
                return saved
            case {"record": number}:
                return records[number]
            case dict():
                raise ValueError(f"unknown entry {list(node)}")
        return node

    return value(tree)


def rewrite(value: Any, change: Callable[[Saved], Any]) -> Any:
    """Put `change` of every saved object in its place, the innermost first."""
    changed: dict[int, Any] = {}  # an object that several others hold stays one object

    def visit(value: Any) -> Any:
        match value:
            case list() | tuple():
                return value if _is_plain(value) else type(value)(map(visit, value))
            case dict():
                return {key: visit(each) for key, each in value.items()}
            case Saved(name, state):
                if id(value) not in changed:
                    changed[id(value)] = change(Saved(name, visit(state)))
                return changed[id(value)]
        return value

    return visit(value)


def build(parsed: Any) -> Any:
    return rewrite(parsed, _instantiate)


_signature = cache(inspect.signature)


def _instantiate(saved: Saved) -> Any:
    """No default fills a gap, since a later version may have another."""
    kind, state = class_named(saved.name), saved.state
    parameters = _signature(kind).parameters
    if missing := parameters.keys() - state.keys():
        raise ValueError(f"{saved.name} lacks {min(missing)!r}")
    model = kind(**{name: state[name] for name in parameters})
    for name in state.keys() - parameters.keys():
        if issubclass(kind, Record) or not name.endswith("_") or name.startswith("_"):
            raise ValueError(f"{saved.name} has no attribute {name!r}")
        setattr(model, name, state[name])
    return model
