__version__: str

from .auto.detector import Detector as Detector
from .core.base import BaseDetector as BaseDetector
from .detectors.isolation import IsolationForest as IsolationForest
from .detectors.neighbours.knn import KNN as KNN
from .detectors.neighbours.loci import LOCI as LOCI
from .detectors.neighbours.lof import LOF as LOF
from .detectors.sampled_distance import SampledDistance as SampledDistance
from .ensembles.bagging import FeatureBagging as FeatureBagging
from .ensembles.bagging import CalibratedBagging as CalibratedBagging
from .ensembles.bagging import HeDES as HeDES
from .ensembles.bootstrap import IntrusionBootstrap as IntrusionBootstrap
from .ensembles.independent import IndependentEnsemble as IndependentEnsemble
from .ensembles.independent import HyperEnsemble as HyperEnsemble
from .ensembles.members import MemberError as MemberError
from .ensembles.selection import SequentialSelection as SequentialSelection
from .ensembles.sequential import SequentialEnsemble as SequentialEnsemble
from .ensembles.subspace.hics import HiCS as HiCS
from .ensembles.subspace.outrank import OutRank as OutRank
from .ensembles.subspace.outrank import MultipleProclus as MultipleProclus
from .ensembles.subspace.outres import OUTRES as OUTRES
from .ensembles.subspace.proclus import PROCLUS as PROCLUS
from .neural.robod import ROBOD as ROBOD
