"""Where workers put their pieces of an output, until one of them has joined those."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from outvote.core.cluster import holds_everywhere
from outvote.core.stores import address_of, check_writable, hidden_beside, reaching


@contextmanager
def staging(path: Path) -> Iterator[Path | None]:
    """A folder beside the output, for this block alone. None if a worker cannot write there."""
    if not (address := address_of(path)):
        beside = path.resolve().parent
        with tempfile.TemporaryDirectory(".partial", f".{path.name[:100]}.", beside, True) as name:
            yield Path(name) if holds_everywhere(partial(os.access, name, os.W_OK)) else None
        return
    prefix = hidden_beside(address)
    try:
        yield Path(prefix) if holds_everywhere(partial(_takes_objects, address)) else None
    finally:
        with suppress(ValueError), reaching(prefix) as store:
            store.rm(store.find(prefix))


def _takes_objects(address: str) -> bool:
    with suppress(ValueError, ImportError):
        check_writable(address)
        return True
    return False
