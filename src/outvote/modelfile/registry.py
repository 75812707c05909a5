"""The classes that a model file may hold.

A name is part of the format and its place is not, so a class can move without a migration.
"""

from importlib import import_module

_CLASSES = {
    "default.checks.checklist": "Checklist",
    "default.checks.extremes": "Extreme ExtremeDate",
    "default.checks.fillers": "Filler",
    "default.checks.forms": "Form",
    "default.checks.groups": "Levels",
    "default.checks.keys": "Key PairKey ValueKey",
    "default.checks.missing": "Blank Stray",
    "default.checks.noise": "Noise",
    "default.checks.patterns": "Pattern",
    "default.checks.rare": "Pairing RareLevel",
    "default.checks.regression": "Predictor Regression Term",
    "default.checks.reports": "Consensus",
    "default.checks.rules": "Rule",
    "default.checks.shapes": "Shape",
    "default.checks.spellings": "Lexicon Misspelling",
    "default.cutoff": "Blend Cutoff Ramp",
    "default.design": "Design",
    "default.detector": "Detector",
    "default.feedback.classifier": "Classifier Prior Ripple",
    "default.feedback.frame": "Frame",
    "default.feedback.learning": "Feedback",
    "default.feedback.likeness": "Likeness",
    "default.feedback.traits": "Traits",
    "default.format1.cell_model": "CellModel",
    "default.format1.direction": "Direction",
    "default.format1.groupings": "Excuses Grouping",
    "default.format1.groups": "NumberInGroup",
    "default.format1.models": "JuryAndCells MethodAndCells",
    "default.format1.pairs": "RarePairings",
    "default.format1.regressions": "Relations",
    "default.format1.single": "Extremes Gaps RareLevels",
    "default.format1.tails": "Tails",
    "default.juries.axes": "Axes",
    "default.juries.curves": "Curves",
    "default.juries.learnt": "LearntJury",
    "default.juries.panels": "LogLOF",
    "default.juries.pool": "Pool Samples",
    "default.juries.seated": "FencedZScore Jury",
    "default.juries.students": "NeighbourVote",
    "default.juries.tallies": "Tallied Tallies",
    "default.juries.voters": "Voters",
    "default.profile": "Portrait Profile",
    "default.table_model": "MethodModel TableModel",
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
    "images.edges": "Edges",
    "images.embedder": "Embedder",
    "neural.baselines.ganomaly": "GANomaly",
    "neural.baselines.randnet": "RandNet",
    "neural.baselines.rda": "RDA",
    "neural.baselines.svdd": "DeepSVDD",
    "neural.baselines.vanilla": "VanillaAE",
    "neural.engine.architecture": "Architecture",
    "neural.projection": "Projection",
    "neural.robod": "IndependentROBOD ROBOD",
    "pipeline.across.context.memory": "Layout Past Standards",
    "scores.calibration": "Mixture Sigmoid",
    "scores.combiners": """BestRank DampedMean HarmonicMean Last Maximum Mean Median Minimum
        Parallel Product PrunedMean PrunedSum Series Sum Vote WeightedMean""",
    "scores.normalisers": "Gamma Gaussian Linear Rank Raw Regularised Robust ZScore",
    "table.kinds.calendar": "CalendarColumn Period",
    "table.kinds.category": "Category CategoryColumn",
    "table.kinds.number": "Duration Number NumberColumn",
    "table.kinds.time": "ClockDigits ClockHour Date Hour Interval TimeColumn Weekday",
    "table.kinds.unscored": "FreeText Identifier RunningNumber Unscored",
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
