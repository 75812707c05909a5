"""What the runs of a study say."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.stats import rankdata

from outvote.ensembles.selection import unit_profiles

_SIZES = (1, 2, 3, 5, 10, 20, 50, 100, 200, 500)
_DRAWS = 100
_TOP_SHARE = 0.05
_QUARTILES = "min", "lower_quartile", "median", "upper_quartile", "max"


@dataclass(frozen=True)
class Study:
    """Arrays are laid out (configuration, seed), and `scores` has the rows as a third axis."""

    method: str
    configs: list[dict[str, Any]]
    grid_size: int
    scores: np.ndarray
    losses: np.ndarray  # NaN for a detector that has none
    seconds: np.ndarray
    labels: np.ndarray | None
    clean: bool

    @cached_property
    def auroc(self) -> np.ndarray:
        """Of each run."""
        return self._auroc(self.scores)

    def hyper_ensemble_scores(self) -> np.ndarray:
        """For each seed, the mean over the grid. As in the paper, scores are not normalised."""
        return self.scores.mean(axis=0)

    def auroc_by_size(self) -> list[dict[str, float]]:
        """The AUROC of ensembles of configurations drawn at random, as they grow."""
        rng, (count, seeds) = np.random.default_rng(0), self.losses.shape
        curve = []
        for size in [size for size in _SIZES if size < count] + [count]:
            draws = range(_DRAWS if size < count else seeds)
            picks = (self.scores[rng.permutation(count)[:size], draw % seeds] for draw in draws)
            found = [self._auroc(each.mean(axis=0)) for each in picks]
            curve.append(
                {"size": size, "mean": float(np.mean(found)), "deviation": float(np.std(found))}
            )
        return curve

    def top_agreement(self) -> np.ndarray:
        """For each configuration, the share of its top rows that another also has at the top."""
        top, count = self._is_top.astype(float), len(self.configs)
        shared = (top * (top.sum(axis=0) - top)).sum(axis=2) / top.sum(axis=2) / max(count - 1, 1)
        return shared.mean(axis=1) if count > 1 else np.ones(1)

    def influence(self) -> dict[str, float]:
        """How far changing each hyperparameter alone, or the seed, moves the ranking.

        It is one minus the mean rank correlation between runs that differ in nothing else. In a
        sampled grid with no such runs, it is taken between all runs that differ in it.
        """
        profiles = unit_profiles(rankdata(self.scores, axis=2))
        likeness = np.mean([each @ each.T for each in profiles.swapaxes(0, 1)], axis=0)
        names = sorted({name for config in self.configs for name in config})
        values = np.array([[repr(config.get(name)) for config in self.configs] for name in names])
        differs = values[:, :, None] != values[:, None, :] if names else np.zeros((0, 1, 1), bool)
        moved = {}
        for name, pairs in zip(names, differs, strict=True):
            alone = pairs & (differs.sum(axis=0) == 1)
            if pairs.any():
                moved[name] = 1 - likeness[alone if alone.any() else pairs].mean()
        if profiles.shape[1] > 1:
            moved["seed"] = 1 - (profiles[:, 1:] * profiles[:, :-1]).sum(axis=2).mean()
        return {
            name: max(float(moved[name]), 0.0) for name in sorted(moved, key=lambda n: -moved[n])
        }

    def summary(self) -> dict[str, Any]:
        """Everything, in plain types. AUROCs run from 0 to 1, and are means over the seeds."""
        summary = {
            "method": self.method,
            "setting": "clean" if self.clean else "polluted",
            "n_configs": len(self.configs),
            "grid_size": self.grid_size,
            "n_seeds": self.scores.shape[1],
            "n_rows": self.scores.shape[2],
            "top_rows": int(self._is_top[0, 0].sum()),
            "top_agreement": float(self.top_agreement().mean()),
            "influence": self.influence(),
        }
        return summary if self.labels is None else summary | self._accuracy()

    def _accuracy(self) -> dict[str, Any]:
        each, picked = self.auroc.mean(axis=1), None
        if np.isfinite(self.losses).all():
            lowest = self.losses.argmin(axis=0)[None]
            picked = float(np.take_along_axis(self.auroc, lowest, 0).mean())
        quartiles = zip(_QUARTILES, np.quantile(each, np.linspace(0, 1, 5)).tolist(), strict=True)
        return {
            **{f"{name}_auroc": value for name, value in quartiles},
            "mean_auroc": float(each.mean()),
            "std_auroc": float(each.std()),
            "lowest_loss_auroc": picked,
            "hyper_ensemble_auroc": float(self._auroc(self.hyper_ensemble_scores()).mean()),
            "auroc_by_size": self.auroc_by_size(),
        }

    @cached_property
    def _is_top(self) -> np.ndarray:
        count = max(1, round(_TOP_SHARE * self.scores.shape[2]))
        top = np.zeros(self.scores.shape, bool)
        np.put_along_axis(top, np.argsort(-self.scores, kind="stable")[..., :count], True, axis=2)
        return top

    def _auroc(self, scores: np.ndarray) -> np.ndarray:
        """By rank sums, which unlike scikit-learn's function takes many runs at once."""
        if self.labels is None:
            raise ValueError("AUROC needs labels")
        outliers = self.labels.sum()
        wins = rankdata(scores, axis=-1) @ self.labels - outliers * (outliers + 1) / 2
        return wins / (outliers * (len(self.labels) - outliers))
