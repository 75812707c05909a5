"""Private temporary folders."""

import tempfile
import weakref
from pathlib import Path


def scratch_folder(owner: object) -> Path:
    """It is removed with its owner, or at exit."""
    folder = tempfile.TemporaryDirectory(prefix="outvote-")
    weakref.finalize(owner, folder.cleanup)
    return Path(folder.name)
