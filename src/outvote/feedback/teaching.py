"""From the marks that `Detector` is given to its `Feedback`."""

from typing import Any

import numpy as np
from scipy.sparse import issparse

from outvote.feedback.learning import Feedback
from outvote.feedback.traits import Traits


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
