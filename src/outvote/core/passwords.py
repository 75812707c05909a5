"""Keeping passwords and keys out of a message that repeats what the user or a server said."""

import re
from collections.abc import Iterable
from types import TracebackType

_PASSWORD = re.compile(
    r"(\w\w:/+[^:/@\s]*:)(?:\S+(?=@)|[^/\s]+)|\b((?:password|pwd)=)\S+", re.IGNORECASE
)


def without_passwords(text: str) -> str:
    return _PASSWORD.sub(r"\1\2***", text)


class hiding:
    """A block whose errors of these `kinds` become a `ValueError` without the `secrets`.

    It has no link to the first error, which a traceback or a log would show.
    """

    def __init__(self, secrets: Iterable[object], kinds: tuple[type[Exception], ...]) -> None:
        self._secrets, self._kinds = [str(each) for each in secrets if each], kinds

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: object, trace: TracebackType | None) -> None:
        if not isinstance(error, self._kinds):
            return
        cause = str(getattr(error, "orig", error))  # SQLAlchemy wraps the driver's
        for secret in sorted(self._secrets, key=len, reverse=True):
            cause = cause.replace(secret, "***")
        try:
            raise ValueError(cause)
        except ValueError as plain:
            plain.__context__ = None
            raise
