"""The default detector."""

from collections.abc import Callable, Mapping
from copy import copy as shallow_copy
from dataclasses import replace
from typing import Any, Self

import numpy as np
from scipy.stats import false_discovery_control
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from outvote.auto.inputs import Embedded, read_input
from outvote.auto.method_model import MethodModel
from outvote.auto.reasons import Reason, explain
from outvote.auto.table_model import TableModel
from outvote.auto.vector_model import VectorModel
from outvote.core.base import BaseDetector, Contamination
from outvote.core.checks import check_choice, check_number
from outvote.core.cutoff import tail_threshold
from outvote.core.parallel import parallel_map, serial_blas
from outvote.core.progress import progress
from outvote.core.seeds import Seed, draw_seeds, generator, sample_rows
from outvote.features.table.columns import Column
from outvote.features.table.kinds import Kind
from outvote.features.table.numbers import Decimal
from outvote.features.table.source import Table
from outvote.features.table.times import DateOrder

Input = Table | Embedded
Model = TableModel | MethodModel | VectorModel

_SAMPLE_ROWS, _SAMPLE_CELLS = 10_000, 10_000_000
_CALIBRATION_ROWS = 50_000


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
        Judge the prepared rows by this detector, with its scores and cut-off, instead of the jury.
    columns : dict or None
        Overrules what a column is taken for: "number", "category", "time" or "ignore".
    decimal, date_order : str or None
        "." or ",", and "dmy" or "mdy". Needed only for text that could be read both ways.

    Attributes
    ----------
    columns_ : list of Column
        Each column's `name`, its `kind`, and `why` it was taken for that.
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
        return [] if isinstance(self.model_, VectorModel) else self.model_.schema.columns

    def explain(self, X: Any) -> list[list[Reason]]:
        """For each row, why it scores as it does: one to three reasons, the strongest first."""
        if hasattr(X, "__len__") and not len(X):  # as when nothing was flagged
            return []

        def reasons(rows: Any, part: Input) -> list[list[Reason]]:
            if isinstance(self.model_, VectorModel):
                return self.model_.explain(rows)
            return explain(self.model_, rows, part.row)  # type: ignore[union-attr]

        parts = self._in_parts(reasons, self.model_, self._new(X), "Explaining", copies=8)
        return [row for part in parts for row in part]

    def member_scores(self, X: Any) -> dict[str, np.ndarray]:
        """Each member's own scores of the rows, by its name."""
        parts = self._in_parts(lambda rows, _: self.model_.votes(rows), self.model_, self._new(X))
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

    def coordinates(self, X: Any) -> np.ndarray:
        """The rows as numbers on one scale, in which near rows are alike. For drawing maps."""
        source = self._new(X)
        return np.vstack(
            self._in_parts(lambda rows, _: self.model_.coordinates(rows), self.model_, source)
        )

    def p_values(self, X: Any) -> np.ndarray:
        """For new rows, the chance that an ordinary row is at least as odd. Needs `clean=True`.

        These are conformal p-values: a second model, fitted on half of the training rows, ranks
        each row among the other half. They are valid if ordinary rows resemble the training rows.
        """
        source = self._new(X)
        if self.calibration_ is None:
            raise ValueError("p-values need Detector(clean=True), fitted on at least 4 rows")
        model, held_out = self.calibration_
        as_odd = len(held_out) - held_out.searchsorted(self._scores(model, source))
        return (1 + as_odd) / (1 + len(held_out))

    def discoveries(self, X: Any, fdr: float = 0.1) -> np.ndarray:
        """A mask of new rows to flag, of which on average at most the share `fdr` are ordinary.

        This is the Benjamini-Hochberg rule, so unlike `predict` it depends on the whole batch.
        """
        return false_discovery_control(self.p_values(X)) <= check_number("fdr", fdr, 0, 1, "()")

    def spelled_like(self, X: Any) -> Self:
        """A copy that reads numbers and dates as this table spells them, in any part of it."""
        source, copy = self._new(X), shallow_copy(self)
        if isinstance(source, Table) and not isinstance(self.model_, VectorModel):
            copy.model_ = replace(self.model_, schema=source.matched(self.model_.schema)[1])
        return copy

    def _new(self, X: Any) -> Input:
        check_is_fitted(self)
        return self._prepare(X, fitting=False)

    def _prepare(self, X: Any, *, fitting: bool) -> Input:
        return read_input(self, X, None if fitting else self.model_)

    def _fit(self, X: Input) -> np.ndarray | None:
        rng = generator(self.random_state)
        check_choice("clean", self.clean, (False, True))
        self.model_, scores = self._fit_model(X, rng, self.columns or {})
        self.calibration_ = self._calibrate(X, rng) if self.clean and len(X) >= 4 else None
        return scores if len(scores) == len(X) else None

    def _fit_model(
        self, X: Input, rng: np.random.Generator, kinds: Mapping[str, Kind], like: Any = None
    ) -> tuple[Model, np.ndarray]:
        """The model, and its scores of the rows that it learnt from. The jury gets a sample."""
        rows = sample_rows(rng, len(X), int(np.clip(_SAMPLE_CELLS // X.width, 1000, _SAMPLE_ROWS)))
        seed = (
            draw_seeds(rng, 1)[0] if not isinstance(self.random_state, int) else self.random_state
        )
        if isinstance(X, Embedded):
            sample = X.vectors[rows] if self.method is None else X.vectors
            return VectorModel.fit(sample, X.embedder, self.method, self.clean, seed, self.n_jobs)
        spelling = (like.decimal, like.date_order) if like else (self.decimal, self.date_order)
        schema = X.infer_schema(rows, kinds, *spelling)
        table = X.matched(schema)[0]
        sample = table[rows].read(schema)
        if self.method is None:
            return TableModel.fit(schema, sample, self.clean, rng, self.n_jobs)
        whole = sample if len(rows) == len(X) else table.read(schema)
        return MethodModel.fit(schema, sample, whole, self.method, seed, self.n_jobs)

    def _calibrate(self, X: Input, rng: np.random.Generator) -> tuple[Model, np.ndarray]:
        order, half = rng.permutation(len(X)), min(len(X) // 2, _SAMPLE_ROWS)
        schema = getattr(self.model_, "schema", None)
        plain = isinstance(X, Table) and isinstance(X.data, np.ndarray) and not self.columns
        kinds = {} if plain else {column.name: column.kind for column in self.columns_}
        model, _ = self._fit_model(X[order[:half]], rng, kinds, schema)
        return model, np.sort(self._scores(model, X[order[half:][:_CALIBRATION_ROWS]]))

    def _score(self, X: Input) -> np.ndarray:
        return self._scores(self.model_, X)

    def _scores(self, model: Model, X: Input) -> np.ndarray:
        return np.concatenate(self._in_parts(lambda rows, _: model.score(rows), model, X))

    def _in_parts(
        self,
        function: Callable[[Any, Input], Any],
        model: Model,
        X: Input,
        verb: str = "Scoring",
        copies: int = 1,
    ) -> list[Any]:
        """`function` of each slice of the rows, as the model reads them and as they are."""
        schema: Any = None
        if isinstance(X, Table) and not isinstance(model, VectorModel):
            X, schema = X.matched(model.schema)

        def run(start: int) -> Any:
            part = X[start : start + size]
            result = function(part.read(schema), part)
            advance(len(part))
            return result

        size = int(np.clip(400_000 // X.width, 256, 8192)) // copies
        with serial_blas(), progress(verb, len(X)) as advance:
            return parallel_map(run, range(0, len(X), size), self.n_jobs)

    def _auto_threshold(self) -> float:
        if self.method is None:
            return 1.0
        own = getattr(self.model_, "method", None)
        return (
            own.threshold_
            if isinstance(own, BaseDetector)
            else tail_threshold(self.outlier_scores_)
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags
