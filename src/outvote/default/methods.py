"""The methods that have a name on the command line."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

import outvote


class Method(NamedTuple):
    build: Callable[[], Any]
    summary: str


def _plain(name: str, summary: str, **parameters: Any) -> Method:
    return Method(lambda: getattr(outvote, name)(**parameters), summary)


def _calibrated(normaliser: str) -> Any:
    return outvote.IndependentEnsemble(outvote.KNN(), normaliser=normaliser)


def _two_phase() -> Any:
    return outvote.IntrusionBootstrap((outvote.IsolationForest(), outvote.KNN()))


METHODS = {
    "auto": Method(lambda: None, "the default: many detectors vote, and cells are tested"),
    "isolation-forest": _plain("IsolationForest", "how few random cuts set a row apart"),
    "knn": _plain("KNN", "the distance to the tenth neighbour"),
    "lof": _plain("LOF", "the local outlier factor over 20 neighbours"),
    "lof-tuning": _plain("LOF", "the highest LOF over 10 to 50", n_neighbors=range(10, 51)),
    "loci": _plain("LOCI", "LOCI tuning: the worst density deficit over all radii"),
    "sampled-distance": _plain("SampledDistance", "the distance to small random samples"),
    "mahalanobis": _plain("Mahalanobis", "the distance from the mean, given the covariance"),
    "pca-residual": _plain("PCAResidual", "the distance from the principal plane"),
    "feature-bagging": _plain("FeatureBagging", "LOF on random subspaces, summed"),
    "feature-bagging-breadth": _plain(
        "FeatureBagging", "the same, by best rank", combiner="best_rank"
    ),
    "calibrated-bagging": _plain("CalibratedBagging", "feature bagging over probabilities"),
    "sigmoid-probability": Method(
        lambda: _calibrated("sigmoid"), "KNN as a probability, by a sigmoid"
    ),
    "mixture-probability": Method(lambda: _calibrated("mixture"), "the same, by a mixture model"),
    "hics": _plain("HiCS", "LOF on high-contrast subspaces, by the KS test"),
    "hics-welch": _plain("HiCS", "the same, by Welch's test", test="welch"),
    "outrank": _plain("OutRank", "rows outside large subspace clusters"),
    "multiple-proclus": _plain("MultipleProclus", "OutRank over 50 random PROCLUS runs"),
    "outres": _plain("OUTRES", "density deficits in each row's relevant subspaces"),
    "intrusion-bootstrap": _plain("IntrusionBootstrap", "frequent pairs, then entropy clusters"),
    "two-phase": Method(_two_phase, "the generic bootstrap: a forest trims, then KNN scores"),
    "hedes": _plain("HeDES", "weighted LOF and KNN on random subspaces"),
    "sequential-selection": _plain("SequentialSelection", "members chosen one by one"),
    "independent-ensemble": _plain("IndependentEnsemble", "a forest, KNN and LOF, averaged"),
    "sequential-ensemble": _plain("SequentialEnsemble", "sampled distances, trimmed in rounds"),
    "hyper-ensemble": _plain("HyperEnsemble", "LOF averaged over five sizes"),
    "robod": _plain("ROBOD", "768 autoencoders in 16 networks"),
    "independent-robod": _plain("IndependentROBOD", "the same, each trained alone"),
    "vanilla-ae": _plain("VanillaAE", "one autoencoder"),
    "rda": _plain("RDA", "a robust autoencoder"),
    "deep-svdd": _plain("DeepSVDD", "one-class deep learning (needs the torch extra)"),
    "randnet": _plain("RandNet", "sparse autoencoders (needs the torch extra)"),
    "ganomaly": _plain("GANomaly", "an adversarial autoencoder (needs the torch extra)"),
}
_ALIASES = {
    "detector": "auto",
    "iforest": "isolation-forest",
    "locituning": "loci",
    "irobod": "independent-robod",
}


def build_method(name: str) -> Any:
    """The detector of that name, in any case and with or without hyphens. None is the default."""

    def bare(text: str) -> str:
        return re.sub(r"[-_ ]", "", text.lower())

    known = {bare(each): each for each in METHODS} | _ALIASES
    if bare(name) not in known:
        raise ValueError(f"there is no method {name!r}; `outvote methods` lists them")
    return METHODS[known[bare(name)]].build()
