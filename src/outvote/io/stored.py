"""Tables in an object store. Each object is copied into a private folder when it is first read."""

import hashlib
from collections.abc import Iterator
from contextlib import suppress
from copy import copy
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import polars as pl

from outvote.core.scratch import scratch_folder
from outvote.core.stores import download, reaching, shown
from outvote.io.files import TableFile
from outvote.io.folders import TABLE_LOGS, WILDCARD, Listing, among_objects, refuse_table
from outvote.io.formats import READERS, format_suffix, reader_of
from outvote.io.pictures import IMAGE_SUFFIXES
from outvote.io.settings import ReadOptions


class StoredFile(TableFile):
    """`path` is its address as a `Path`, for its name and its folders."""

    def __init__(self, address: str, options: ReadOptions) -> None:
        super().__init__(Path(address), options)
        self.address = address
        self._digest: bytes | None = None

    @cached_property
    def local(self) -> TableFile:
        path = download(self.address, scratch_folder(self))
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").digest()
        if self._digest not in (None, digest):
            raise ValueError("it changed while it was being read")
        self._digest = digest
        return reader_of(path)(path, self.options)

    def parts(self) -> Iterator[pl.DataFrame]:
        yield from self.local.parts()
        self.adopt(self.local)

    def schema(self) -> pl.Schema:
        return self.local.schema()

    def portable(self) -> Self:
        return copy(self)

    def is_reachable(self, stamp: object) -> bool:
        with suppress(ValueError, ImportError), reaching(self.address) as store:
            return bool(store.isfile(self.address))
        return False

    def stamp(self) -> object:
        return None  # each copy is compared with the first

    def __getstate__(self) -> dict[str, Any]:
        """Another machine makes its own copy."""
        return {name: value for name, value in vars(self).items() if name != "local"}


def list_objects(pattern: str) -> dict[Path, str]:
    """One object, those under a prefix, or a glob's; each as a `Path` and as its address."""
    scheme = pattern.partition(":")[0]
    with reaching(pattern) as store:
        if WILDCARD.search(pattern) and not store.exists(pattern):
            found = store.glob(pattern, detail=True)
            for folder in [key for key, facts in found.items() if facts["type"] == "directory"]:
                found |= store.find(folder, detail=True)
        elif store.info(pattern)["type"] == "file":
            return {Path(pattern): pattern}
        else:
            found = store.find(pattern, detail=True)
        keys = [key for key, facts in found.items() if facts["type"] == "file" and facts["size"]]
        if not keys:
            raise FileNotFoundError
    return {Path(f"{scheme}://{key}"): f"{scheme}://{key}" for key in keys}


def stored_tables(
    pattern: str, objects: dict[Path, str], options: ReadOptions
) -> tuple[Listing, list[TableFile]]:
    """Of the objects, those that are named as tables; or all, since Hive gives no endings."""
    if [*objects] == [Path(pattern)]:
        file = StoredFile(pattern, options)
        return Listing(file.path.parent, [file.path], []), [file]
    listing = among_objects(Path(pattern), [*objects])
    _refuse_versioned_tables(pattern, listing.root, [*objects])
    paths = [each for each in listing.files if each.suffix.lower() not in IMAGE_SUFFIXES]
    known = [each for each in paths if format_suffix(each) in READERS]
    named = [each for each in known if not each.name.startswith("_")] or known or paths
    if not named:
        raise ValueError(f"{pattern}: it holds no tables")
    return listing, [StoredFile(objects[each], options) for each in named]


def _refuse_versioned_tables(pattern: str, root: Path, objects: list[Path]) -> None:
    """A table's log may be among the objects, beside a glob's matches, or above them all."""
    for kind, log in TABLE_LOGS.items():
        for place in {place for each in objects for place in (each, each.parent)}:
            if place.match(log):
                refuse_table(shown(place.parents[log.count("/")]), kind)
    folders = {root, *root.parents, *objects[0].parents, *objects[-1].parents}
    for folder in sorted(each for each in folders if each.parts[1:]):
        for kind, log in TABLE_LOGS.items():
            name, has_log = f"{shown(folder)}/{log}", False
            # Access may be to one prefix only.
            with reaching(pattern) as store, suppress(PermissionError, FileNotFoundError):
                has_log = bool(store.glob(name) if "*" in log else store.exists(name))
            if has_log:
                refuse_table(shown(folder), kind)


def underlying(file: TableFile) -> TableFile:
    """The reader of a stored file's copy, or any other file itself."""
    return file.local if isinstance(file, StoredFile) else file
