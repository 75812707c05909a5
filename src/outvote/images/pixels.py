"""Image arrays as rows of numbers."""

from typing import Any

import numpy as np


def is_image_array(X: Any) -> bool:
    return getattr(X, "ndim", 0) in (3, 4)


def check_images(X: Any) -> np.ndarray:
    """The images laid out (image, height, width, channel)."""
    images = np.asarray(X)
    if images.dtype.kind not in "buif" or images.ndim not in (3, 4) or not images.size:
        raise ValueError(f"expected numeric images; got {images.dtype} of shape {images.shape}")
    if images.ndim == 4 and images.shape[3] > 4:
        raise ValueError(
            f"images must be laid out (rows, height, width, channels) with at most 4 channels; "
            f"got shape {images.shape}"
        )
    if images.dtype.kind == "f" and not np.isfinite([images.min(), images.max()]).all():
        raise ValueError("the images contain NaN or infinity")
    return images.reshape(*images.shape[:3], -1)


def normalise_contrast(images: np.ndarray) -> np.ndarray:
    """Each image flattened, less its mean, over its mean absolute value. A blank one is zero."""
    rows = images.reshape(len(images), -1).astype(float, order="C")
    rows -= rows.mean(axis=1, keepdims=True)
    contrast = np.abs(rows).mean(axis=1, keepdims=True)
    rows /= np.where(contrast > 0, contrast, 1)
    return rows
