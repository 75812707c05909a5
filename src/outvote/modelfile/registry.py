"""The classes that a model file may hold.

A name is part of the format and its place is not, so a class can move without a migration.
"""

from importlib import import_module

_CLASSES = {
    "checks.batches.profile": "Histogram Profile",
    "checks.cells.check": "Check",
    "checks.cells.combiner": "Combiner",
    "checks.cells.model": "CellModel",
    "checks.cells.weights": "Weights",
    "checks.rows.members": "LogLOF",
    "checks.rows.neighbour_vote": "NeighbourVote",
    "checks.rows.staged": "FencedZScore StagedEnsemble",
    "checks.batches.history": "Batches",
    "checks.series.memory": "Layout Past",
    "default.cutoff": "Cutoff",
    "default.detector": "Detector",
    "default.table_model": "TableModel",
    "default.vector_model": "VectorModel",
    "detectors.categorical": "EntropyClusters RarePairs",
    "detectors.covariance": "Mahalanobis PCAResidual",
    "detectors.isolation": "Forest IsolationForest",
    "detectors.neighbours.index": "NeighbourIndex",
    "detectors.neighbours.knn": "KNN",
    "detectors.neighbours.loci": "LOCI",
    "detectors.neighbours.lof": "LOF",
    "detectors.neighbours.sparse_index": "SparseIndex",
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
    "feedback.classifier": "Classifier Prior Ripple",
    "feedback.frame": "Frame",
    "feedback.learning": "Feedback",
    "feedback.likeness": "Likeness",
    "feedback.traits": "Traits",
    "images.edges": "Edges",
    "images.embedder": "Embedder",
    "migrations.operators": "Direction ShapeMatch SlipOdds",
    "neural.baselines.ganomaly": "GANomaly",
    "neural.baselines.randnet": "RandNet",
    "neural.baselines.rda": "RDA",
    "neural.baselines.svdd": "DeepSVDD",
    "neural.baselines.vanilla": "VanillaAE",
    "neural.engine.architecture": "Architecture",
    "neural.projection": "Projection",
    "neural.robod": "IndependentROBOD ROBOD",
    "operators.curves": "Curves",
    "operators.graph": "Node",
    "operators.groups": "GroupMedians",
    "operators.histograms": "Histograms HistogramScore",
    "operators.matches": "RowMatches",
    "operators.matrices": "Mapped MemberScores Ranked Scored",
    "operators.network": "Network",
    "operators.pool": "Pool Samples",
    "operators.position": "Company Digits Distribution",
    "operators.prose": "TextPool",
    "operators.spelling": "NearestWord",
    "operators.tails": "ModeTails",
    "operators.tokens": "Fingerprint TokenCounts",
    "operators.transform": "Transform",
    "operators.trees": "Trees",
    "operators.vocabulary": "Vocabulary",
    "operators.words": "Words",
    "scores.calibration": "Mixture Sigmoid",
    "scores.combiners": """BestRank DampedMean HarmonicMean Last Maximum Mean Median Minimum
        Parallel Product PrunedMean PrunedSum Series Sum Vote WeightedMean""",
    "scores.normalisers": "Gamma Gaussian Linear Rank Raw Regularised Robust ZScore",
    "stats.ramp": "Ramp",
    "table.kinds.calendar": "CalendarColumn Period",
    "table.kinds.category": "Category CategoryColumn CodeColumn",
    "table.kinds.number": "Duration Number NumberColumn",
    "table.kinds.time": "ClockDigits ClockHour Date Hour Interval TimeColumn Weekday",
    "table.kinds.unscored": "FreeText GivenId Identifier RunningNumber Unscored",
    "table.kinds.written": "Written",
    "table.schema": "Schema",
    "table.spelling": "Spelling",
    "transforms.axes": "Narrowing",
    "transforms.scaling": "Scaling",
    "transforms.shaping": "Shaping",
    "transforms.views": "Views",
}
ENTRIES = [(name, f"outvote.{module}") for module, own in _CLASSES.items() for name in own.split()]
_MODULES = dict(ENTRIES)


def name_of(kind: type) -> str | None:
    return kind.__name__ if _MODULES.get(kind.__qualname__) == kind.__module__ else None


def class_named(name: str) -> type:
    if name not in _MODULES:
        raise ValueError(f"unknown class {name!r}")
    return getattr(import_module(_MODULES[name]), name)
