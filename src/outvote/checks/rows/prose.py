"""The vote on what a row's free text says."""

from typing import Any

import numpy as np

from outvote.checks.cells.training import Training
from outvote.core.thresholds import tail_threshold
from outvote.operators.graph import Rows, call, text
from outvote.operators.prose import TextPool
from outvote.stats.tails import rarely_reached

_MOST_COLUMNS = 3
_LEAST_TEXTS, _LEAST_WORDS = 50, 8  # shorter texts are names, addresses and references
_POOL_TEXTS, _POOL_CHARACTERS = 4000, 1_500_000  # at most, where there is nothing else to judge
_BESIDE_OTHERS = 4  # times fewer, where there is
_SURPRISE = 0.3  # its weight, beside the distance's


def fit_prose(training: Training, sample: Rows, is_alone: bool, is_clean: bool) -> dict[int, Any]:
    """By feature: a node for how odd its text is, which is 0 if typical and 1 at the limit."""
    votes: dict[int, Any] = {}
    for index in (each for each in training.main_features if training.role(each) == "prose"):
        cells = call("filled_text", text(training.column(index)))
        seen = sample[cells].drop_nulls()
        words = seen.head(_POOL_TEXTS).str.count_matches(r"\pL{2,}").to_numpy()
        if len(seen) < _LEAST_TEXTS or (np.median(words) < _LEAST_WORDS and not is_alone):
            continue
        most = min(_POOL_TEXTS, _POOL_CHARACTERS / seen.str.len_chars().to_numpy().mean())
        most = max(most / (1 if is_alone else _BESIDE_OTHERS), _LEAST_TEXTS)
        pool = seen[np.linspace(0, len(seen) - 1, int(min(most, len(seen)))).astype(int)]
        votes[index] = _vote(TextPool.fit(pool)(cells), sample, is_clean)
        if len(votes) == _MOST_COLUMNS:
            break
    return votes


def _vote(measured: Any, sample: Rows, is_clean: bool) -> Any:
    weights = np.array([1, _SURPRISE]) / np.maximum(np.nanstd(sample[measured], axis=0), 1e-3)
    node = call("columns", measured, 0) * weights[0] + call("columns", measured, 1) * weights[1]
    seen = (seen := sample[node])[~np.isnan(seen)]
    typical, limit = np.median(seen), rarely_reached(seen) if is_clean else tail_threshold(seen)
    return call("filled", (node - typical) / max(limit - typical, 1), 0.0)
