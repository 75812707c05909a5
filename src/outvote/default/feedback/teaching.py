"""What `Detector` does for feedback: when it is fitted, and when it is given marks."""

from typing import Any

import numpy as np
from scipy.sparse import issparse

from outvote.core.seeds import generator
from outvote.default.feedback.learning import Feedback
from outvote.default.feedback.traits import Traits
from outvote.default.model import Model, Rows

_CROWD_ROWS, _CROWD_CELLS = (32, 256), 50_000  # fewer rows of a wide table keep its file small


def draw_crowd(model: Model, rows: Rows) -> Traits:
    """Some training rows, in a random order, to stand for those that will not be marked."""
    size = min(int(np.clip(_CROWD_CELLS // rows.width, *_CROWD_ROWS)), len(rows))
    drawn = generator(0).choice(len(rows), size, replace=False)
    return model.traits(model.read(rows[drawn])).faultless()


def check_marks(rows: Any, real: Any) -> np.ndarray:
    real, count = np.asarray(real), rows.shape[0] if issparse(rows) else len(rows)
    if real.shape != (count,) or not all(each in (False, True) for each in real.tolist()):
        raise ValueError(
            f"real must hold True or False for each marked row, of which there are {count:,}"
        )
    return real.astype(bool)


def teach(
    marks: Traits,
    real: np.ndarray,
    earlier: Feedback | None,
    crowd: Traits | None,
    threshold: float,
) -> Feedback:
    if crowd is None:
        raise ValueError(
            "this model is from outvote 0.1.0, and keeps no ordinary rows to compare marks with; "
            "pass the rows that they were marked in as `among`"
        )
    if earlier:
        marks, real = earlier.followed_by(marks, real)
    return Feedback.fit(marks, real, crowd, threshold)
