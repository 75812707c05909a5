"""Each detector beside its fastest peer, at the same settings, on generated tables."""

import shutil
import sys
import tempfile
import warnings
from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path

import numpy as np
from common import blobs, command, header, outvote_command, row, seconds
from coniferest.isoforest import IsolationForest
from pyod.models.auto_encoder import AutoEncoder
from pyod.models.deep_svdd import DeepSVDD
from pyod.models.feature_bagging import FeatureBagging
from pyod.models.loci import LOCI
from pyod.utils.ad_engine import ADEngine
from sklearn.covariance import EmpiricalCovariance
from sklearn.neighbors import LocalOutlierFactor, NearestNeighbors

import outvote

ELKI = Path("/usr/share/java/elki.jar")
ELKI_MAIN = "de.lmu.ifi.dbs.elki.application.KDDCLIApplication"
NINE = range(10, 51, 5)
HIDDEN, TRAINING = [64, 32], {"epochs": 10, "batch_size": 32}
# name: (peer's name, ours, theirs, shapes)
RACES = {
    "Detector": (
        "PyOD ADEngine",
        outvote.Detector().fit,
        lambda X: ADEngine().investigate(X),
        [(500, 10), (10_000, 30), (100_000, 20), (2000, 1000)],
    ),
    "IsolationForest": (
        "coniferest",
        outvote.IsolationForest().fit,
        lambda X: IsolationForest(n_trees=100, n_jobs=-1).fit(X).score_samples(X),
        [(500, 10), (300_000, 10), (2000, 1000)],
    ),
    "KNN": (
        "scikit-learn",
        outvote.KNN(10).fit,
        lambda X: NearestNeighbors(n_neighbors=10, n_jobs=-1).fit(X).kneighbors(),
        [(500, 10), (50_000, 3), (10_000, 30), (2000, 1000)],
    ),
    "LOF": (
        "scikit-learn",
        outvote.LOF(20).fit,
        LocalOutlierFactor(20, n_jobs=-1).fit,
        [(500, 10), (50_000, 3), (10_000, 10), (8000, 100), (2000, 1000)],
    ),
    "LOF over nine k": (
        "scikit-learn",
        outvote.LOF(NINE).fit,
        lambda X: [LocalOutlierFactor(k, n_jobs=-1).fit(X) for k in NINE],
        [(8000, 100)],
    ),
    "Mahalanobis": (
        "scikit-learn",
        outvote.Mahalanobis().fit,
        lambda X: EmpiricalCovariance().fit(X).mahalanobis(X),
        [(500, 10), (100_000, 20), (2000, 1000)],
    ),
    "LOCI, exact": ("PyOD", outvote.LOCI().fit, lambda X: LOCI().fit(X), [(300, 8)]),
    "FeatureBagging, 10 members": (
        "PyOD",
        outvote.FeatureBagging(outvote.LOF(20), n_members=10).fit,
        lambda X: FeatureBagging(n_jobs=-1, random_state=0).fit(X),
        [(500, 10), (10_000, 30), (2000, 200)],
    ),
    "VanillaAE": (
        "PyOD",
        outvote.VanillaAE(hidden=HIDDEN, dropout=0.2, **TRAINING).fit,
        lambda X: AutoEncoder(
            epoch_num=10, batch_size=32, hidden_neuron_list=HIDDEN, verbose=0
        ).fit(X),
        [(2000, 21), (2000, 784)],
    ),
    "DeepSVDD, dense": (
        "PyOD",
        outvote.DeepSVDD(hidden=HIDDEN, dropout=0.2, pretrain_epochs=0, **TRAINING).fit,
        lambda X: DeepSVDD(X.shape[1], hidden_neurons=HIDDEN, verbose=0, **TRAINING).fit(X),
        [(2000, 21), (2000, 784)],
    ),
}


def best(fit, X):
    with redirect_stdout(StringIO()):
        fit(X[:64])
        times = [seconds(lambda: fit(X))]
        while sum(times) < 3 and len(times) < 20:
            times.append(seconds(lambda: fit(X)))
        return min(times)


def whole_commands(folder):
    """From the start of the process to its end."""
    np.savetxt(table := folder / "table.csv", blobs(5000, 10), delimiter=",", fmt="%.5f")
    script = (
        "import sys, numpy; from pyod.utils.ad_engine import ADEngine;"
        "ADEngine().investigate(numpy.loadtxt(sys.argv[1], delimiter=','))"
    )
    ours = min(outvote_command("scan", table, "--report", folder / "r.html")[0] for _ in range(3))
    theirs = min(command(sys.executable, "-c", script, table)[0] for _ in range(3))
    row("`scan` with a report", "5,000 x 10", ours, "a PyOD script", theirs, theirs / ours)
    if ELKI.exists():
        np.savetxt(table, blobs(2000, 12), delimiter=",", fmt="%.5f")
        settings = (
            "-algorithm outlier.meta.HiCS -lof.k 10 -hics.m 50 -hics.alpha 0.1 -hics.limit 100"
        )
        quiet = "-resulthandler DiscardResultHandler -evaluator NoAutomaticEvaluation"
        # Debian's launcher trips over the index in its own jar on Java 17; an unpacked copy works.
        shutil.unpack_archive(ELKI, folder / "elki", "zip")
        java = ["java", "-cp", f"{folder / 'elki'}:{ELKI.parent}/trove-3.jar", ELKI_MAIN]
        theirs = command(*java, "-dbc.in", table, *settings.split(), *quiet.split())[0]
        ours = min(outvote_command("scan", table, "--method", "hics")[0] for _ in range(2))
        row("`scan --method hics`", "2,000 x 12", ours, "ELKI", theirs, theirs / ours)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    header("Detector", "Shape", "outvote, s", "Peer", "Peer, s", "Ratio")
    for name, (peer, ours, theirs, shapes) in RACES.items():
        for shape in shapes if name in (sys.argv[1:] or RACES) else []:
            times = [best(fit, blobs(*shape)) for fit in (ours, theirs)]
            row(name, "{:,} x {:,}".format(*shape), times[0], peer, times[1], times[1] / times[0])
    if "commands" in (sys.argv[1:] or ["commands"]):
        with tempfile.TemporaryDirectory() as folder:
            whole_commands(Path(folder))
