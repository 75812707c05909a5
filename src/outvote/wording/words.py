"""Lists, counts and shares."""

from rapidfuzz.distance import Prefix

from outvote.table.column import quoted

_AROUND = 25  # characters on each side of a difference


def listed(words: list[str], most: int | None = None) -> str:
    """Such as `a, b and c`, or `a, b and 7 more`."""
    if most and len(words) > most:
        words = [*words[: most - 1], f"{len(words) - most + 1:,} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def share(count: float, total: float) -> str:
    """Such as `3 of 5,000 rows`."""
    return f"{'none' if count < 1 else f'{count:,.0f}'} of {total:,.0f} rows"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def percent(part: float) -> str:
    return f"{part:.0%}" if part in (0, 1) or 0.095 < part < 0.995 else f"{part:.1%}"


def contrasted(first: str, second: str) -> tuple[str, str]:
    """Two texts as `quoted` shows them, or else in a way that shows where they differ."""
    if quoted(first) != quoted(second):
        return quoted(first), quoted(second)
    start = max(Prefix.similarity(first, second) - _AROUND, 0)

    def excerpt(text: str) -> str:
        stop = start + 2 * _AROUND
        shown = "..." * (start > 0) + text[start:stop] + "..." * (stop < len(text))
        return repr(shown).replace("  ", "\N{OPEN BOX}" * 2)

    return excerpt(first), excerpt(second)
