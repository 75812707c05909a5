"""The default detector."""

from collections.abc import Mapping
from copy import copy
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
from scipy.sparse import issparse
from scipy.stats import false_discovery_control
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from outvote.checks.batches.profile import Profile
from outvote.checks.cells.model import CellModel
from outvote.checks.evidence import Evidence
from outvote.core.base import BaseDetector, Contamination
from outvote.core.parallel import at_most, serial_blas
from outvote.core.seeds import Seed, draw_seeds, generator
from outvote.core.thresholds import share_threshold
from outvote.core.validation import check_choice, check_number
from outvote.default.conformal import Calibration, calibrate, p_values
from outvote.default.fitting import draw_crowd, draw_sample, fit_model, read_training
from outvote.default.model import Choices, Model, Rows, in_parts
from outvote.feedback.learning import Feedback
from outvote.feedback.teaching import check_marks, teach
from outvote.feedback.traits import Traits
from outvote.modelfile.container import fingerprint
from outvote.table.column import Column, Kind
from outvote.table.numbers import Decimal
from outvote.table.schema import Schema
from outvote.table.spelling import Spelling
from outvote.table.table import Table
from outvote.table.times import DateOrder
from outvote.wording.reason import Reason
from outvote.wording.reasons import reasons_of


class Detector(BaseDetector):
    """Finds the odd rows of a raw table, or the odd images, and says why.

    It takes NumPy arrays; pandas, polars and Arrow tables with any kinds of columns; and image
    arrays of (rows, height, width, optional channels). A typical row scores 0, and the automatic
    cut-off is 1.

    Parameters
    ----------
    clean : bool
        Whether the training rows are known to hold no outliers.
    contamination : "auto" or float
        The share of training rows to flag. "auto" flags what outlier-free data would hardly ever
        show, which may be nothing.
    embedding : str
        For images: "auto", "pixels", or a Hugging Face model's name or folder. For a table,
        "precomputed" says that each row is an embedding.
    method : detector or None
        Judge the prepared rows by this detector, with its own scores and cut-off.
    columns : dict or None
        Overrules what a column is taken for: "number", "category", "time" or "ignore"; or "id",
        which a scan checks for repeats and otherwise ignores.
    decimal, date_order : str or None
        "." or ",", and "dmy" or "mdy". Needed only for text that could be read both ways.

    Attributes
    ----------
    columns_ : list of Column
        Each column's `name`, its `kind`, and `why` it was taken for that.
    memory_ : dict
        What `scan` keeps of the whole input, so that `score` can go on from it.
    """

    def __init__(
        self,
        clean: bool = False,
        contamination: Contamination = "auto",
        embedding: str = "auto",
        *,
        method: Any = None,
        columns: Mapping[str, Kind] | None = None,
        decimal: Decimal | None = None,
        date_order: DateOrder | None = None,
        random_state: Seed = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.clean = clean
        self.contamination = contamination
        self.embedding = embedding
        self.method = method
        self.columns = columns
        self.decimal = decimal
        self.date_order = date_order
        self.random_state = random_state
        self.n_jobs = n_jobs

    @property
    def columns_(self) -> list[Column]:
        return self.model_.columns

    @property
    def schema_(self) -> Schema | None:
        """How a table's columns are read. None for images and embeddings."""
        return getattr(self.model_, "schema", None)

    @property
    def profile_(self) -> Profile | None:
        return getattr(self.model_, "profile", None)

    @property
    def cells_(self) -> CellModel | None:
        return getattr(self.model_, "cells", None)

    @property
    def usual_scores_(self) -> np.ndarray:
        """The training rows', or none for a detector that was fitted on its own and wrapped."""
        if self.feedback_ and self.crowd_ and not hasattr(self, "outlier_scores_"):
            return self.feedback_.score(self.crowd_.faultless(self.feedback_.marks.faults.shape[1]))
        return getattr(self, "outlier_scores_", np.empty(0))

    def with_feedback(self, rows: Any, real: Any, *, add: bool = False, among: Any = None) -> Self:
        """A new model, which ranks rows like the real ones higher and like the others lower.

        `rows` are all that have been marked so far, unless they `add` to this model's marks, and
        `real` has a boolean for each. Training rows are not kept, so it has no `outlier_scores_`.
        A model from outvote 0.1.0 needs the rows that the marked ones were `among`.
        """
        check_is_fitted(self)
        real, other = check_marks(rows, real), copy(self)
        other.memory_ = dict(self.memory_)
        earlier = self.feedback_ if add else None
        with serial_blas():
            if self.crowd_ is None and among is not None and len(real):
                other.crowd_ = draw_crowd(self.model_, self.read(among))
            other.feedback_ = (
                teach(self.traits(rows), real, earlier, other.crowd_, self.threshold_)
                if len(real)
                else earlier
            )
        if other.feedback_ is not self.feedback_:
            other.__dict__.pop("outlier_scores_", None)
        return other

    def traits(self, X: Any) -> Traits:
        """All that feedback knows of the rows."""
        rows = self._new(X)
        return Traits.joined(in_parts(self.model_.traits, rows, self.n_jobs, copies=4))

    def read(self, X: Any) -> Rows:
        """The input as every other method takes it, so that it is parsed or embedded only once."""
        with at_most(self.n_jobs):
            if hasattr(self, "model_"):
                return self.model_.read(X)
            return read_training(X, self.embedding, self.choices())

    def explain(self, X: Any, most: int | None = 3) -> list[list[Reason]]:
        """For each row, why it scores as it does: up to `most` reasons, the strongest first."""
        if not issparse(X) and hasattr(X, "__len__") and not len(X):  # as when nothing was flagged
            return []
        rows = self._new(X)
        told = reasons_of(self.evidence(rows), rows if isinstance(rows, Table) else None)
        return [told[row][:most] for row in range(len(rows))]

    def evidence(self, X: Any) -> list[Evidence]:
        """What `explain` puts into words. Every row is in some of it."""
        rows = self._new(X)
        parts = in_parts(self._evidence, rows, self.n_jobs, "Explaining", copies=4, in_turn=True)
        starts = np.cumsum([0, *(size for size, _ in parts)])
        pairs = zip(starts, parts, strict=False)
        return [
            replace(each, rows=each.rows + start) for start, (_, part) in pairs for each in part
        ]

    def member_scores(self, X: Any) -> dict[str, np.ndarray]:
        """Each member's own scores of the rows, by its name."""
        rows = self._new(X)
        parts = in_parts(self.model_.votes, rows, self.n_jobs)
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

    def coordinates(self, X: Any) -> np.ndarray:
        """The rows as numbers on one scale, in which near rows are alike. For drawing maps."""
        rows = self._new(X)
        return np.vstack(in_parts(self.model_.coordinates, rows, self.n_jobs))

    def error_maps(self, X: Any) -> np.ndarray | None:
        """Where each image is unusual, laid out (image, height, width), if pixels are compared."""
        rows = self._new(X)
        return self.model_.error_maps(rows)

    def p_values(self, X: Any) -> np.ndarray:
        """For new rows, the chance that an ordinary row is at least as odd. Needs `clean=True`.

        These are conformal p-values: a second model, fitted on half of the training rows, ranks
        each row among the other half. They are valid if ordinary rows resemble the training rows.
        """
        rows = self._new(X)
        if self.calibration_ is None:
            raise ValueError("p-values need Detector(clean=True), fitted on at least 4 rows")
        return p_values(self.calibration_, rows, self.n_jobs)

    def discoveries(self, X: Any, fdr: float = 0.1) -> np.ndarray:
        """A mask of new rows to flag, of which on average at most the share `fdr` are ordinary.

        This is the Benjamini-Hochberg rule, so unlike `predict` it depends on the whole batch.
        """
        return false_discovery_control(self.p_values(X)) <= check_number("fdr", fdr, 0, 1, "()")

    def find_columns(self, names: list[str], present: list[str]) -> list[str]:
        """What an input with the `present` columns calls these columns of the model's."""
        return self.model_.find_columns(names, present)

    def fingerprint(self) -> str:
        """A digest that changes whenever scores could."""
        return fingerprint([self.model_, self.feedback_] if self.feedback_ else self.model_)

    def extend_threshold(self, scores: np.ndarray) -> None:
        """Make a requested share hold for a scan's final scores of all rows."""
        if self.contamination != "auto" and not self.feedback_:
            self.threshold_ = share_threshold(scores, self.contamination)

    def choices(self) -> Choices:
        """The parameters that fitting needs, checked."""
        clean = check_choice("clean", self.clean, (False, True))
        spelling = Spelling(self.decimal, self.date_order)
        return Choices(clean, self.method, self.columns or {}, spelling, self.n_jobs)

    def _new(self, X: Any) -> Rows:
        check_is_fitted(self)
        return self.read(X)

    def _prepare(self, X: Any, *, fitting: bool) -> Rows:
        rows = self.read(X)
        if fitting:
            self.n_features_in_ = rows.width
            if rows.names:
                self.feature_names_in_ = np.array(rows.names, object)
        return rows

    def _fit(self, X: Rows) -> np.ndarray:
        rng, choices = generator(self.random_state), self.choices()
        self.model_, scores = self._fit_model(X, choices, rng)
        self.memory_: dict[str, Any] = {}
        self.calibration_: Calibration | None = None
        if self.clean and len(X) >= 4:
            again = partial(self._fit_model, choices=self.model_.repeating(choices, X), rng=rng)
            self.calibration_ = calibrate(X, again, rng, self.n_jobs)
        self.feedback_: Feedback | None = None
        self.crowd_: Traits | None = draw_crowd(self.model_, X)
        return scores if len(scores) == len(X) else self._score(self.read(X))

    def _fit_model(
        self, rows: Rows, choices: Choices, rng: np.random.Generator
    ) -> tuple[Model, np.ndarray]:
        sample, seed = draw_sample(rows, rng), self.random_state
        seed = seed if isinstance(seed, int) else draw_seeds(rng, 1)[0]
        return fit_model(rows, sample, choices, seed, rng)

    def _score(self, X: Rows) -> np.ndarray:
        if (feedback := self.feedback_) is None:
            return np.concatenate(in_parts(self.model_.score, X, self.n_jobs))
        traits = self.model_.traits
        parts = in_parts(lambda part: feedback.score(traits(part)), X, self.n_jobs, copies=4)
        return np.concatenate(parts)

    def _evidence(self, rows: Rows) -> tuple[int, list[Evidence]]:
        evidence = self.model_.evidence(rows, self.threshold_)
        if self.feedback_:
            evidence = self.feedback_.amend(self.model_.traits(rows), evidence)
        return len(rows), evidence

    @property
    def names_(self) -> list[str]:
        """Of a table's `member_scores`."""
        return getattr(self.model_, "vote_names", [])

    def _auto_threshold(self) -> float:
        return self.model_.threshold(self.outlier_scores_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags
