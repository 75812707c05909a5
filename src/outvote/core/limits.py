"""Work that is refused before it starts. The rules read shapes alone, so they hold anywhere."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

MAX_BYTES = 16e9  # in the arrays of one fit
MAX_PRODUCTS = 1e15  # more than an hour of multiplications on two fast cores

_repeats = ContextVar("repeats", default=1)


@contextmanager
def repeated(times: int) -> Iterator[None]:
    """Within this block each piece of work is one of so many, as a member's is in an ensemble."""
    token = _repeats.set(_repeats.get() * times)
    try:
        yield
    finally:
        _repeats.reset(token)


def refuse_excess(what: str, way_out: str, *, size: float = 0, products: float = 0) -> None:
    if size > MAX_BYTES:
        raise ValueError(f"{what} would need {size / 1e9:,.0f} GB of memory; {way_out}")
    if products * _repeats.get() > MAX_PRODUCTS:
        raise ValueError(f"{what} would take hours; {way_out}")
