"""A fitted model as JSON that refers to arrays, and back. Only outvote's own classes are built."""

import inspect
from dataclasses import fields
from importlib import import_module
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from outvote.core.record import Record


def _is_ours(kind: type) -> bool:
    return kind.__module__.startswith("outvote.") and issubclass(kind, Record | BaseEstimator)


def encode(model: Any) -> tuple[Any, dict[str, np.ndarray]]:
    arrays: dict[int, np.ndarray] = {}  # by identity, so that a shared array is stored once
    numbers: dict[int, int] = {}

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
            return [node(each) for each in value]
        if isinstance(value, tuple | range):
            return {"tuple": [node(each) for each in value]}
        if isinstance(value, dict):
            return {"dict": [[node(key), node(each)] for key, each in value.items()]}
        if not _is_ours(type(value)):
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
        return {"class": type(value).__name__, "state": state}

    tree = node(model)
    return tree, {str(numbers[key]): np.asarray(each, order="C") for key, each in arrays.items()}


def decode(tree: Any, arrays: dict[str, np.ndarray]) -> Any:
    classes: dict[str, type] = {}

    def value(node: Any) -> Any:
        match node:
            case list():
                return [value(each) for each in node]
            case {"array": number}:
                return arrays[str(number)]
            case {"texts": texts}:
                return np.array(texts, object)
            case {"tuple": items}:
                return tuple(value(items))
            case {"dict": items}:
                return dict(value(items))
            case {"class": name, "state": state}:
                if name not in classes:
                    classes.update(_find_classes(name))
                return _build(classes[name], {key: value(each) for key, each in state.items()})
            case dict():
                raise ValueError(f"unknown entry {list(node)}")
        return node

    return value(tree)


def _find_classes(name: str) -> dict[str, type]:
    """A public class's module imports all of its parts, and the public class is met first."""
    package = import_module("outvote")
    if name in package.__all__:
        getattr(package, name)
    found, waiting = {}, [Record, BaseEstimator]
    while waiting:
        waiting += (kind := waiting.pop()).__subclasses__()
        if _is_ours(kind):
            found[kind.__name__] = kind
    if name not in found:
        raise ValueError(f"unknown class {name!r}")
    return found


def _build(kind: type, state: dict[str, Any]) -> Any:
    if issubclass(kind, Record):
        return kind(**state)
    parameters = inspect.signature(kind).parameters
    model = kind(**{name: each for name, each in state.items() if name in parameters})
    for name in state.keys() - parameters.keys():
        if not name.endswith("_") or name.startswith("_"):
            raise ValueError(f"{kind.__name__} has no attribute {name!r}")
        setattr(model, name, state[name])
    return model
