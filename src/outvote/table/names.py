"""Columns by name."""

from collections.abc import Iterable


def default_names(width: int) -> list[str]:
    return [f"x{index}" for index in range(width)]


def match_names(wanted: Iterable[str], present: list[str]) -> list[str]:
    """Each wanted column's name in the table: the same, or the same but for case and spaces."""
    wanted, exact, loose = list(wanted), set(present), dict[str, list[str]]()
    for name in present if not exact.issuperset(wanted) else []:
        loose.setdefault(name.strip().casefold(), []).append(name)
    options = {n: [n] if n in exact else loose.get(str(n).strip().casefold(), []) for n in wanted}
    if missing := [name for name, found in options.items() if len(found) != 1]:
        listed = ", ".join(map(repr, present[:12])) + (", ..." if len(present) > 12 else "")
        raise ValueError(
            f"no column named {', '.join(map(repr, missing[:12]))}; there are {listed}"
        )
    return [found[0] for found in options.values()]
