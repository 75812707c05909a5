"""Checks of parameters and of fitted state, with errors that name the value."""

import math
from collections.abc import Callable, Collection, Iterable
from numbers import Integral, Real
from typing import Any, TypeVar

import numpy as np

Value = TypeVar("Value")


def check_count(name: str, value: Any, least: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be a whole number, at least {least}; got {value!r}")
    return int(value)


def check_number(
    name: str, value: Any, low: float = 0, high: float = math.inf, ends: str = "[)"
) -> float:
    """A number between `low` and `high`. A square bracket in `ends` includes that end."""
    if isinstance(value, Real) and not isinstance(value, bool):
        number = float(value)
        at_an_end = (number == low and ends[0] == "[") or (number == high and ends[1] == "]")
        if low < number < high or at_an_end:
            return number
    raise ValueError(f"{name} must be a number in {ends[0]}{low}, {high}{ends[1]}; got {value!r}")


def check_choice(name: str, value: Any, choices: Collection[Any]) -> Any:
    if not any(value is choice or value == choice for choice in choices):
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}")
    return value


def check_each(name: str, values: Any, check: Callable[..., Value], *limits: Any) -> list[Value]:
    """One value or several, as a list whose items have each passed `check`."""
    several = isinstance(values, Iterable) and not isinstance(values, str)
    checked = [check(name, value, *limits) for value in (values if several else [values])]
    if not checked:
        raise ValueError(f"{name} needs at least one value")
    return checked


def check_array(name: str, array: Any, dtype: type, *shape: int | None) -> None:
    """Guard an array that a kernel will index unchecked. None stands for any length but zero."""
    if not (
        isinstance(array, np.ndarray)
        and array.dtype == dtype
        and array.flags.c_contiguous
        and array.ndim == len(shape)
        and all(n > 0 if m is None else n == m for n, m in zip(array.shape, shape, strict=True))
    ):
        found = f"{array.dtype}{array.shape}" if isinstance(array, np.ndarray) else type(array)
        raise ValueError(f"{name} must be contiguous {np.dtype(dtype)}{shape}; got {found}")


def check_indices(name: str, indices: np.ndarray, count: int) -> None:
    if indices.size and not 0 <= indices.min() <= indices.max() < count:
        raise ValueError(f"{name} must lie between 0 and {count - 1}")
