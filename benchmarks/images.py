"""The default on the paper's image tasks, and a scan of a large folder."""

import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from common import header, image_task, outvote_command, row, seconds
from paper import IMAGES
from PIL import Image
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import NearestNeighbors

from outvote import Detector
from outvote.images.vision import load_network


def yardstick(model, X):
    embedder = model.model_.embedder
    if embedder.network is None:
        rows = X.reshape(len(X), -1).astype(float)
        search = NearestNeighbors(n_neighbors=20, n_jobs=-1)
        return "a 20-neighbour search", seconds(lambda: search.fit(rows).kneighbors())
    ready = np.zeros((320, *embedder.shape), np.uint8)
    forward = partial(load_network(embedder.network).features, ready)
    return "the forward passes", seconds(forward, 2) * len(X) / len(ready)


def tasks():
    header("Task", "Images", "AUROC", "Seconds", "Beside", "Times as long")
    for name, inlier in IMAGES.items():
        X, y = image_task("mnist" if "MNIST" in name else "cifar10", inlier)
        model = Detector().fit(X[:50])
        ours, (other, theirs) = seconds(partial(model.fit, X)), yardstick(model, X)
        row(name, len(X), 100 * roc_auc_score(y, model.outlier_scores_), ours, other, ours / theirs)


def folder(count=100_000):
    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as place:
        for index in range(count):
            image = Image.fromarray(rng.integers(256, size=(5, 5), dtype=np.uint8))
            image.resize((48, 48), Image.Resampling.BICUBIC).save(Path(place, f"{index}.jpg"))
        print(
            "\n{:,} grey images: {:.0f} s, {:,.0f} MB".format(
                count, *outvote_command("scan", place)
            )
        )


if __name__ == "__main__":
    for part in sys.argv[1:] or ["tasks", "folder"]:
        {"tasks": tasks, "folder": folder}[part]()
