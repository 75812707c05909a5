"""What neural detectors share: their input."""

from typing import Any

import numpy as np

from outvote.core.base import BaseDetector
from outvote.core.validation import check_count, check_each, check_number
from outvote.images.pixels import check_images, is_image_array, normalise_contrast
from outvote.neural.engine.architecture import decaying_widths
from outvote.transforms.scaling import Scaling

TRAINED_RANGE = 3.0  # deviations; a far row would have the largest gradient, and be learnt first


class NeuralDetector(BaseDetector):
    """Takes a table, or images of (rows, height, width, optional channels), into [0, 1].

    A table is scaled column by column. Images get L1 contrast normalisation, then one scale for
    all pixels.
    """

    image_shape_: Any  # height, width and channels; None for a table

    def _prepare(self, X: Any, *, fitting: bool) -> np.ndarray:
        images = check_images(X) if is_image_array(X) else None
        shape = None if images is None else images.shape[1:]
        if fitting:
            self.image_shape_ = shape
        elif shape != self.image_shape_:
            expected = f"images of {self.image_shape_}" if self.image_shape_ else "a table"
            raise ValueError(f"this model takes {expected}; got shape {np.shape(X)}")
        X = super()._prepare(X if images is None else self._flatten(images), fitting=fitting)
        if fitting:
            extremes = X if images is None else np.outer([X.min(), X.max()], np.ones(X.shape[1]))
            self.scaling_ = Scaling.min_max(extremes)
        return self.scaling_.apply(X)

    def _flatten(self, images: np.ndarray) -> np.ndarray:
        return normalise_contrast(images)


def encoder_widths(model: Any, columns: int, floor: int = 1) -> list[int]:
    """The input's width and each encoder layer's, from `hidden` or else `n_layers` and `decay`."""
    if model.hidden is not None:
        return [columns, *check_each("hidden", model.hidden, check_count)]
    decay, depth = check_number("decay", model.decay, 1), check_count("n_layers", model.n_layers)
    return [columns, *np.maximum(decaying_widths(columns, [decay], depth)[0, 1:], floor).tolist()]
