"""Why a row scored as it did."""

from dataclasses import dataclass, field

from outvote.table.column import Feature

WHOLE_ROW = "combination"  # the kind of a reason that holds no one cell to be wrong
WHOLE_VECTOR = "stranger"
DUPLICATE = "duplicate"


@dataclass(frozen=True)
class Reason:
    """One thing that is odd in a row.

    Attributes
    ----------
    columns : tuple of str
        The source columns, the one to blame first.
    text : str
        In the user's own names and units.
    kind : str
        What sort of fault it is.
    expected : str or None
        The best single replacement for the cell to blame.
    """

    columns: tuple[str, ...]
    text: str
    kind: str = WHOLE_ROW
    expected: str | None = None
    features: tuple[Feature, ...] = field(default=(), repr=False, compare=False)  # for plots
    # For findings: what follows the column's name, this case in brief, what tells the finding from
    # others of its kind and column, and the cell's value if it is an amount.
    topic: str = field(default="", repr=False, compare=False)
    example: str = field(default="", repr=False, compare=False)
    variant: str = field(default="", repr=False, compare=False)
    amount: float | None = field(default=None, repr=False, compare=False)

    @property
    def blames_cell(self) -> bool:
        return self.kind not in (WHOLE_ROW, WHOLE_VECTOR, DUPLICATE)

    def __str__(self) -> str:
        return self.text
