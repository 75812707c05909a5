"""What `Detector` learns from a table: checks of its cells, and a judge of its rows."""

from abc import ABC, abstractmethod
from collections.abc import Set
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from outvote.core.parallel import at_most
from outvote.core.seeds import draw_seeds
from outvote.default.checks.blame import Blame
from outvote.default.checks.cells import Cells
from outvote.default.checks.checklist import Checklist
from outvote.default.cutoff import Blend, Cutoff, rarely_reached
from outvote.default.design import Design
from outvote.default.explaining import explain
from outvote.default.feedback.traits import Traits
from outvote.default.juries.learnt import LearntJury
from outvote.default.juries.limit import jury_limit
from outvote.default.juries.seated import Jury
from outvote.default.model import Choices, SchemaModel, method_threshold
from outvote.default.profile import Profile
from outvote.default.reason import Reason
from outvote.ensembles.members import fit_and_score, member_votes, prepare_copy, raw_scores
from outvote.table.schema import Schema
from outvote.table.table import Table
from outvote.transforms.scaling import Scaling, fenced


@dataclass(frozen=True, eq=False)
class CheckedModel(SchemaModel, ABC):
    checklist: Checklist
    design: Design
    learnt: Profile | None  # None if the checks know only the table that is being scored
    hidden: list[int]  # features that are read as what the others suggest

    @property
    def profile(self) -> Profile | None:
        return self.learnt

    def without(self, columns: Set[str]) -> Self:
        hidden = [i for i, each in enumerate(self.schema.features) if each.column in columns]
        return replace(self, checklist=self.checklist.without(hidden), hidden=hidden)

    @abstractmethod
    def judge(self, cells: Cells) -> np.ndarray:
        """The scores of whole rows."""

    def explain(self, table: Table, threshold: float) -> list[list[Reason]]:
        judged = [index for index in self.design.features if index not in self.hidden]
        cells, judge = self._cells(table), (self.judge, judged, threshold)
        return explain(table, self.schema.features, cells, self.checklist, *judge)

    def traits(self, table: Table) -> Traits:
        own = super().traits(table)
        return Traits.of(own.scores, own.places, own.votes, self._faults(self._cells(table)))

    def _faults(self, cells: Cells) -> np.ndarray:
        return Blame(self.checklist, self.schema.features, cells).ratios.T.copy()

    def _cells(self, table: Table) -> Cells:
        values = table.read(self.schema)
        for index in (index for index in self.hidden if index in self.design.features):
            values[index] = self._stand_in(index, Cells(values))
        return Cells(values)

    def _stand_in(self, feature: int, cells: Cells) -> np.ndarray:
        """A category that no key decides gets its commonest level."""
        unknown = cells.replacing(feature, np.zeros_like(cells[feature]))
        expected = self.checklist.expected(feature, unknown, apart_from=self.hidden)
        return np.nan_to_num(expected).astype(cells[feature].dtype)

    def _matrix(self, cells: Cells) -> np.ndarray:
        return self.design.matrix(self.checklist, cells)


@dataclass(frozen=True, eq=False)
class TableModel(CheckedModel):
    """A row is flagged by the jury, or by its worst cell."""

    jury: LearntJury | Jury | None  # None for a table of dates alone
    cutoff: Cutoff
    blend: Blend

    @classmethod
    def fit(
        cls,
        schema: Schema,
        checklist: Checklist,
        sample: Cells,
        total: int,
        choices: Choices,
        rng: np.random.Generator,
    ) -> tuple[Self, np.ndarray]:
        """The model, and its scores of the sample, which was drawn from `total` rows."""
        design = Design.choose(schema.features, checklist, in_groups=True)
        X, review = design.matrix(checklist, sample), checklist.review(sample)
        if choices.clean and (reached := rarely_reached(review.worst)) > 1:
            checklist = replace(checklist, limits=checklist.limits * reached)
            review = checklist.review(sample)
        jury, cutoff, votes = None, Cutoff(0.0, 1.0), np.zeros(len(sample))
        if X.size:
            jury, votes = _fit_jury(X, design, choices, rng)
            if choices.clean:
                limit = rarely_reached(votes)
            else:
                limit = jury_limit(jury, X, votes, review, design.groups(sample), total)
            cutoff = Cutoff.fit(votes, limit)
        profile = Profile.fit(schema.features, sample, review.failures)
        model = cls(schema, checklist, design, profile, [], jury, cutoff, Blend())
        return model, model.blend.apply(cutoff.apply(votes), review.worst)

    def judge(self, cells: Cells) -> np.ndarray:
        if self.jury is None:
            return np.zeros(len(cells))
        return self.cutoff.apply(self.jury.outlier_score(self._matrix(cells)))

    def score(self, table: Table) -> np.ndarray:
        cells = self._cells(table)
        return self.blend.apply(self.judge(cells), self.checklist.worst(cells))

    def votes(self, table: Table) -> dict[str, np.ndarray]:
        cells = self._cells(table)
        members = member_votes(self.jury, self._matrix(cells))
        return {**members, "worst cell": self.checklist.worst(cells)}

    def coordinates(self, table: Table) -> np.ndarray:
        cells = self._cells(table)
        if self.jury is None:
            return self.checklist.worst(cells)[:, None]
        return self.jury.places(self._matrix(cells))

    def traits(self, table: Table) -> Traits:
        """In one pass of the jury and the checks."""
        if self.jury is None:
            return super().traits(table)
        cells = self._cells(table)
        X, faults = self._matrix(cells), self._faults(cells)
        votes = self.jury.member_scores(X)
        judged = self.cutoff.apply(self.jury.combiner_.combine(votes))
        scores = self.blend.apply(judged, faults.max(axis=1, initial=0))
        return Traits.of(scores, self.jury.places(X), votes, faults)


@dataclass(frozen=True, eq=False)
class MethodModel(CheckedModel):
    """A chosen method on standardised numbers and flags. The checks only supply reasons."""

    scaling: Scaling | None  # None for a method that was fitted on the numbers as they are
    method: Any

    @classmethod
    def fit(
        cls, schema: Schema, checklist: Checklist, cells: Cells, choices: Choices, seed: int
    ) -> tuple[Self, np.ndarray]:
        """The model, and its scores of all rows, on which the method is fitted."""
        design = Design.choose(schema.features, checklist, in_groups=False)
        if not (X := design.matrix(checklist, cells)).size:
            raise ValueError("the method needs a column of numbers or of categories")
        scaling = _standardise(X, len(design.numbers))
        method = prepare_copy(choices.method, seed, choices.n_jobs)
        some = cells.take(np.arange(0, len(cells), 1 + len(cells) // 10_000))
        profile = Profile.fit(schema.features, some, checklist.review(some).failures)
        model = cls(schema, checklist, design, profile, [], scaling, method)
        return model, fit_and_score(method, scaling.apply(X, np.float64))

    def judge(self, cells: Cells) -> np.ndarray:
        return raw_scores(self.method, self._matrix(cells))

    def score(self, table: Table) -> np.ndarray:
        return self.judge(self._cells(table))

    def votes(self, table: Table) -> dict[str, np.ndarray]:
        return member_votes(self.method, self.coordinates(table))

    def coordinates(self, table: Table) -> np.ndarray:
        return self._matrix(self._cells(table))

    def threshold(self, scores: np.ndarray) -> float:
        return method_threshold(self.method, scores)

    def _matrix(self, cells: Cells) -> np.ndarray:
        X = super()._matrix(cells)
        return X if self.scaling is None else self.scaling.apply(X, np.float64)


def _fit_jury(
    X: np.ndarray, design: Design, choices: Choices, rng: np.random.Generator
) -> tuple[LearntJury | Jury, np.ndarray]:
    """The jury, and its verdicts on X."""
    flags = design.n_flags, len(design.flags)
    if choices.clean or not design.numbers:
        seated = Jury("clean table", *flags, draw_seeds(rng, 1)[0], choices.n_jobs).fit(X)
        return seated, seated.outlier_scores_
    with at_most(choices.n_jobs):
        jury, votes = LearntJury.fit(X, *flags, rng)
    return jury, jury.combiner_.combine(votes)


def _standardise(X: np.ndarray, numbers: int) -> Scaling:
    """Flags stay 0 or 1: standardised, a rare level would outweigh every number."""
    scaling = Scaling.standard(np.c_[fenced(X[:, :numbers]), X[:, numbers:]])
    is_flag = np.arange(X.shape[1]) >= numbers
    return Scaling(np.where(is_flag, 0, scaling.centre), np.where(is_flag, 1, scaling.spread))
