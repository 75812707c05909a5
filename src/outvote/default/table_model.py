"""What `Detector` keeps of a table: its schema, and a graph from its cells to scores."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from outvote.checks.batches.profile import Profile
from outvote.checks.cells.model import CellModel
from outvote.checks.cells.weights import FLOOR
from outvote.checks.evidence import Evidence
from outvote.checks.rows.combination import combinations, rank_features
from outvote.default.model import Choices, Model, method_threshold
from outvote.feedback.traits import Traits
from outvote.images.collections import are_images
from outvote.operators.graph import Rows
from outvote.table.column import Column
from outvote.table.kinds.unscored import FreeText
from outvote.table.schema import Schema
from outvote.table.table import Table

_NOTABLE = -4.0  # log odds: such a cell is named, though it is not held to be wrong


@dataclass(frozen=True, eq=False)
class TableModel(Model[Table]):
    """Every field whose type is `Any` is a node."""

    schema: Schema
    cells: CellModel
    profile: Profile | None  # None if the checks know only the table that is being scored
    final: Any  # the score
    row_score: Any  # what the ensemble or the method alone gives
    judged: list[int]  # the features that it rests on
    names: list[str]  # of the members; numbered if there are too few
    member_scores: Any  # (row, member), or None
    worst: Any  # each row's worst cell as a multiple of its limit, or None if cells do not count
    places: Any
    faults: Any  # for feedback: (row, column or check), each as a multiple of its limit; or None
    method: Any = None  # the user's choice, in place of the ensemble
    prose: dict[int, Any] = field(default_factory=dict)  # by feature: the vote on what it says

    def read(self, X: Any) -> Table:
        if are_images(X):
            raise ValueError("this model was fitted on a table, and cannot score images")
        return Table.of(X).matched(self.schema)

    @property
    def columns(self) -> list[Column]:
        return self.schema.columns

    def find_columns(self, wanted: list[str], present: list[str]) -> list[str]:
        return self.schema.find(wanted, present)

    def repeating(self, choices: Choices, rows: Table) -> Choices:
        plain = rows.names is None and not choices.kinds
        # Free text and identifiers cannot be asked for, so they are left to be recognised again.
        kinds = {c.name: c.kind for c in self.columns if not (plain or isinstance(c, FreeText))}
        return choices._replace(kinds=kinds, spelling=self.schema.spelling)

    def threshold(self, scores: np.ndarray) -> float:
        return 1.0 if self.method is None else method_threshold(self.method, scores)

    def score(self, table: Table) -> np.ndarray:
        return self._rows(table)[self.final]

    @property
    def vote_names(self) -> list[str]:
        return [*self.names, *["worst cell"] * (self.worst is not None), *self._texts]

    @property
    def _texts(self) -> dict[str, Any]:
        features = self.schema.features
        return {f"text of {features[index].column}": vote for index, vote in self.prose.items()}

    def votes(self, table: Table) -> dict[str, np.ndarray]:
        rows = self._rows(table)
        members = [] if self.member_scores is None else [*rows[self.member_scores].T]
        names = self.names or [f"member {number + 1}" for number in range(len(members))]
        found = dict(zip(names, members, strict=True))
        found |= {} if self.worst is None else {"worst cell": rows[self.worst]}
        return found | {name: rows[vote] for name, vote in self._texts.items()}

    def coordinates(self, table: Table) -> np.ndarray:
        return self._rows(table)[self.places]

    def traits(self, table: Table) -> Traits:
        return self._traits(self._rows(table))

    def ordinary_traits(self, table: Table) -> Traits:
        right = np.full((len(table), self.schema.column_places.max() + 1), FLOOR)
        rows = self._rows(table).given(self.cells.log_odds, right)
        return self._traits(rows.given(self.worst, np.zeros(len(table)))).faultless()

    def _traits(self, rows: Rows) -> Traits:
        votes = self.worst if self.member_scores is None else self.member_scores
        blocks = (self.places, votes, self.faults)
        return Traits.of(
            rows[self.final], *([] if b is None else rows[b].reshape(len(rows), -1) for b in blocks)
        )

    def evidence(self, table: Table, threshold: float) -> list[Evidence]:
        """The wrong cells of each row; or else its likeliest one, or those that raise its score."""
        rows, places = self._rows(table), self.schema.column_places
        odds = rows[self.cells.log_odds]
        chosen, ranked = odds > 0, {}
        rest = np.flatnonzero(~chosen.any(axis=1))
        judged = self.judged or [int(places.argmin())]
        if len(rest):
            others = rows.take(rest)
            found = (
                rank_features(self.schema, self.cells, judged, self.row_score, others)
                if self.judged
                else [(judged[0],)] * len(rest)
            )
            highest = others[self.row_score] if self.judged else np.full(len(rest), -np.inf)
            for index, vote in self.prose.items():
                found = [
                    (index,) if leads else each
                    for each, leads in zip(found, others[vote] > highest, strict=True)
                ]
                highest = np.maximum(highest, others[vote])
            ranked = dict(zip(rest.tolist(), found, strict=True))
            likeliest, is_flagged = odds[rest].argmax(axis=1), highest > threshold
            is_leading = places[[each[0] for each in found]] == likeliest
            is_notable = odds[rest, likeliest] > _NOTABLE
            if self.worst is not None:  # one of several cells is wrong, and any is unlikely to be
                is_notable |= others[self.worst] > 1
            chosen[rest, likeliest] = is_notable & (is_leading | ~is_flagged)
        evidence = self.cells.evidence(self.schema, rows, chosen)
        told = {row for each in evidence for row in each.rows.tolist()}
        untold = {row: ranked.get(row, (judged[0],)) for row in range(len(rows)) if row not in told}
        return [*evidence, *combinations(self.schema, self.cells, rows, untold)]

    def _rows(self, table: Table) -> Rows:
        return Rows(*table.as_rows(self.schema))
