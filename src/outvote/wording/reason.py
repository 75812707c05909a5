"""Why a row scored as it did."""

from dataclasses import dataclass, field

from outvote.checks.evidence import DUPLICATE, WHOLE_ROW, WHOLE_VECTOR
from outvote.table.column import Feature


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
    probability : float or None
        The chance that this cell is wrong. None if the reason is about the row as a whole.
    """

    columns: tuple[str, ...]
    text: str
    kind: str = WHOLE_ROW
    expected: str | None = None
    probability: float | None = None
    features: tuple[Feature, ...] = field(default=(), repr=False, compare=False)  # for plots
    # For findings: what follows the column's name, this case in brief, and the cell's value if it
    # is an amount.
    topic: str = field(default="", repr=False, compare=False)
    example: str = field(default="", repr=False, compare=False)
    amount: float | None = field(default=None, repr=False, compare=False)

    @property
    def blames_cell(self) -> bool:
        return self.kind not in (WHOLE_ROW, WHOLE_VECTOR, DUPLICATE)

    def __str__(self) -> str:
        return self.text
