"""Keeping a password out of a message that repeats what the user typed."""

import re

_PASSWORD = re.compile(
    r"(\w\w:/+[^:/@\s]*:)(?:\S+(?=@)|[^/\s]+)|\b((?:password|pwd)=)\S+", re.IGNORECASE
)


def without_passwords(text: str) -> str:
    return _PASSWORD.sub(r"\1\2***", text)
