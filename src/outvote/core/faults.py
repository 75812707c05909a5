"""Telling a bug of outvote's from a fault of the input."""

from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager


class InternalError(RuntimeError):
    """A check failed on input that it should have handled."""

    def __init__(self, cause: str, check: str | None, column: str | None) -> None:
        super().__init__(cause, check, column)
        self.cause, self.check, self.column = cause, check, column

    def __str__(self) -> str:
        where = f"the check {self.check!r}" if self.check else "a check"
        where += "" if self.column is None else f" of column {self.column!r}"
        advice = "" if self.column is None else "; --ignore that column to go on without it"
        blame = "This is a bug in outvote, and no fault of the input"
        return f"{where} failed ({self.cause}). {blame}{advice}"


@contextmanager
def reporting_bugs(check: str | None = None, column: str | None = None) -> Iterator[None]:
    """Turns any error in the block into an `InternalError`. Nested blocks add what each knows."""
    try:
        yield
    except InternalError as error:
        raise InternalError(
            error.cause, error.check or check, error.column or column
        ) from error.__cause__
    except (MemoryError, OSError, CancelledError):
        raise
    except Exception as error:
        raise InternalError(f"{type(error).__name__}: {error}", check, column) from error
