"""Lists, counts and shares."""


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
