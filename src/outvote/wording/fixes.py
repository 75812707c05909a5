"""Why a cell is changed, or a row dropped."""

import polars as pl

from outvote.table.column import quoted
from outvote.wording.words import counted, listed

_MOST_NAMED = 4
_REASONS = {
    "spelling": "a misspelling",
    "cut": "it was cut short",
    "variant": "another way to write the same",
    "alias": "another name for the same",
    "scale": "off by a power of ten",
    "sign": "the wrong sign",
    "sum": "the sum with {} decides it",
    "formula": "it follows exactly from {} in other rows",
    "run": "the numbers before and after it leave no other",
    "key": "{} decides it",
    "copy": "it is the same as {} in other rows",
    "constant": "nearly every other row has this value",
    "filler": "a filler for no value",
    "zeros": "it had lost its leading zeros",
    "encoding": "it was read in the wrong encoding",
    "swap": "it had changed places with {}",
    "calendar": "{} decides it",
}
CHOSEN, REPEAT = "chosen in a review", "an exact repeat"


def fix_reason(kind: str, given: tuple[str, ...]) -> str:
    """`given` are the other columns that the new value rests on."""
    return _REASONS[kind].format(listed([*given], _MOST_NAMED) if given else "")


def choice_text(column: str | None, value: str | None, new: str | None) -> str:
    if column is None:
        return "exact repeats are dropped"
    return f"{column}: {quoted(value)} becomes {quoted(new or 'blank')}"


def fixes_summary(fixes: pl.DataFrame) -> str:
    """Such as `4 cells changed, 2 cells blanked and 1 row dropped`."""
    changed, cells = fixes["new"].count(), fixes["column"].count()
    counts = [
        (changed, "cell", "changed"),
        (cells - changed, "cell", "blanked"),
        (len(fixes) - cells, "row", "dropped"),
    ]
    said = [f"{counted(count, noun)} {verb}" for count, noun, verb in counts if count]
    return listed(said) if said else "nothing is sure enough to be changed"


def repeat_reason(first: int) -> str:
    return f"{REPEAT} of row {first + 1}"
