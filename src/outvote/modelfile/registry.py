"""The classes that a model file may hold, under the names that it knows them by.

A name is part of the format and its place is not, so a class can move without a migration.
"""

from importlib import import_module

# For each module, its classes. `Name=Class` is for one that files know by another name.
_CLASSES = {
    "default.checks.groupings": "Excuses Grouping",
    "default.checks.groups": "NumberInGroup",
    "default.checks.model": "CellModel",
    "default.checks.pairings": "RarePairings",
    "default.checks.relations": "Relations",
    "default.checks.single": "Extremes Gaps RareLevels",
    "default.cutoff": "Cutoff",
    "default.detector": "Detector",
    "default.jury": "FencedZScore Jury",
    "default.method_model": "MethodModel",
    "default.panels": "LogLOF",
    "default.students": "Direction NeighbourVote",
    "default.table_model": "TableModel",
    "default.vector_model": "VectorModel",
    "detectors.categorical": "EntropyClusters RarePairs",
    "detectors.covariance": "Mahalanobis PCAResidual",
    "detectors.isolation": "Forest IsolationForest",
    "detectors.neighbours.index": "NeighbourIndex",
    "detectors.neighbours.knn": "KNN",
    "detectors.neighbours.loci": "LOCI",
    "detectors.neighbours.lof": "LOF",
    "detectors.sampled_distance": "SampledDistance",
    "ensembles.bagging": "CalibratedBagging FeatureBagging HeDES",
    "ensembles.bootstrap": "IntrusionBootstrap",
    "ensembles.independent": "HyperEnsemble IndependentEnsemble",
    "ensembles.members": "Member",
    "ensembles.selection": "SequentialSelection",
    "ensembles.sequential": "SequentialEnsemble",
    "ensembles.subspace.hics": "HiCS",
    "ensembles.subspace.outrank": "MultipleProclus OutRank",
    "ensembles.subspace.outres": "OUTRES",
    "ensembles.subspace.proclus": "PROCLUS",
    "images.embedder": "Embedder",
    "neural.baselines.ganomaly": "GANomaly",
    "neural.baselines.randnet": "RandNet",
    "neural.baselines.rda": "RDA",
    "neural.baselines.svdd": "DeepSVDD",
    "neural.baselines.vanilla": "VanillaAE",
    "neural.engine.architecture": "Architecture",
    "neural.robod": "IndependentROBOD ROBOD",
    "scores.calibration": "Mixture Sigmoid",
    "scores.combiners": """BestRank DampedMean HarmonicMean Last Maximum Mean Median Minimum
        Parallel Product PrunedMean PrunedSum Series Sum Vote WeightedMean""",
    "scores.normalisers": "Gamma Gaussian Linear Rank Raw Regularised Robust ZScore",
    "table.kinds.category": "Category CategoryColumn",
    "table.kinds.number": "Duration Number NumberColumn",
    "table.kinds.time": "Date Hour Interval TimeColumn Weekday",
    "table.kinds.unscored": "Identifier Unscored",
    "table.schema": "Schema",
    "table.spelling": "Spelling",
    "transforms.axes": "Narrowing",
    "transforms.scaling": "Scaling",
    "transforms.shaping": "Shaping Tails",
    "transforms.views": "Views",
}
ENTRIES = [
    (entry.partition("=")[0], (f"outvote.{module}", entry.rpartition("=")[2]))
    for module, entries in _CLASSES.items()
    for entry in entries.split()
]
_PLACES = dict(ENTRIES)
_NAMES = {place: name for name, place in ENTRIES}


def name_of(kind: type) -> str | None:
    return _NAMES.get((kind.__module__, kind.__qualname__))


def class_named(name: str) -> type:
    if name not in _PLACES:
        raise ValueError(f"unknown class {name!r}")
    module, attribute = _PLACES[name]
    return getattr(import_module(module), attribute)
