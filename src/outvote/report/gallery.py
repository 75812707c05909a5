"""The oddest images, each beside its nearest ordinary ones."""

import base64
import io
from typing import Any

import numpy as np
from PIL import Image

from outvote.report.listing import Listing
from outvote.scanning.result import Scan

_NEIGHBOURS, _SIDE = 3, 128
_PAPER, _INK = np.array([250, 247, 242]), np.array([196, 58, 29])


def gallery(scan: Scan, listing: Listing) -> list[dict[str, Any]]:
    source, model = scan.source, scan.model
    oddest, sample = listing.rows, scan.typical
    scores = scan.scores[sample.positions]
    ordinary = np.flatnonzero(scores <= np.quantile(scores, 0.8))
    likeness = model.coordinates(oddest) @ model.coordinates(sample.rows[ordinary]).T
    errors = model.error_maps(oddest)
    cards = []
    for index, position in enumerate(listing.positions.tolist()):
        nearest = sample.positions[ordinary[np.argsort(-likeness[index])]]
        cards.append(
            {
                "image": _address(source.thumbnail(position, _SIDE)),
                "errors": None if errors is None else _address(_heat(errors[index])),
                "nearest": [
                    _address(source.thumbnail(at, _SIDE))
                    for at in nearest[nearest != position][:_NEIGHBOURS].tolist()
                ],
            }
        )
    return cards


def _heat(errors: np.ndarray) -> Image.Image:
    strength = (errors / (errors.max() or 1))[..., None] ** 0.6
    image = Image.fromarray((_PAPER + strength * (_INK - _PAPER)).astype(np.uint8))
    return image.resize(
        [round(side * _SIDE / max(image.size)) or 1 for side in image.size],
        Image.Resampling.NEAREST,
    )


def _address(image: Any) -> str:
    image.info.clear()  # no comment or location from the original travels with the report
    image.save(buffer := io.BytesIO(), "JPEG", quality=82)
    return "data:image/jpeg;base64," + base64.b64encode(buffer.getvalue()).decode()
