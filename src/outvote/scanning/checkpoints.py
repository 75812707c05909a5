"""Finished pieces of a long run, kept on disk under a digest of all that they depend on."""

import hashlib
from pathlib import Path

import numpy as np

from outvote.core.atomic import replacing
from outvote.core.stores import address_of


def digest(*parts: object) -> str:
    total = hashlib.sha256()
    for part in parts:
        data = (
            np.ascontiguousarray(part).tobytes()
            if isinstance(part, np.ndarray)
            else repr(part).encode()
        )
        total.update(hashlib.sha256(data).digest())
    return total.hexdigest()[:32]


class Checkpoints:
    """With no folder, or one in an object store, nothing is kept."""

    def __init__(self, folder: Path | None) -> None:
        self._folder = None if folder is None or address_of(folder) else folder
        self._earlier = {path.name for path in self._files()}
        self.reused = 0

    @property
    def stale(self) -> int:
        """How many pieces of an earlier run have not been asked for."""
        return len(self._earlier)

    @property
    def notes(self) -> list[str]:
        """Of a scan whose pieces are the scores of its parts."""
        notes = [f"resumed: {self.reused} parts were already scored"] if self.reused else []
        changed = "the model or the input changed since an interrupted run"
        return notes + [f"{changed}, so {self.stale} parts were redone"] * bool(self.stale)

    def get(self, key: str) -> np.ndarray | None:
        if self._folder is None or not (path := self._folder / f"{key}.piece").exists():
            return None
        try:
            piece = np.load(path, allow_pickle=False)
        except (ValueError, EOFError):  # damaged since: do the work again
            return None
        self.reused += path.name in self._earlier
        self._earlier.discard(path.name)
        return piece

    def put(self, key: str, piece: np.ndarray) -> None:
        if self._folder is not None:
            self._folder.mkdir(parents=True, exist_ok=True)
            with replacing(self._folder / f"{key}.piece") as file:
                np.save(file, piece)

    def clear(self) -> None:
        if self._folder is not None and self._folder.exists():
            for path in [*self._files(), *self._folder.glob(".*.partial")]:
                path.unlink()
            if not any(self._folder.iterdir()):
                self._folder.rmdir()

    def _files(self) -> list[Path]:
        return list(self._folder.glob("*.piece")) if self._folder else []
