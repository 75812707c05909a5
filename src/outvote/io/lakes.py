"""Delta and Iceberg tables. Their folders keep deleted rows, so only their logs can be trusted."""

import os
import re
from collections.abc import Collection, Iterator
from pathlib import Path

import polars as pl

from outvote.core.extras import require_extra
from outvote.core.stores import address_of, hiding_keys
from outvote.io.settings import ReadOptions
from outvote.io.spooled import Spooled, spool_frames

_METADATA = re.compile(r"v?(\d+)(-.*)?(\.gz)?\.metadata\.json(\.gz)?")
# pyiceberg's default client would not use the settings with which the table was just listed.
_ICEBERG_FILES = {"py-io-impl": "pyiceberg.io.fsspec.FsspecFileIO"}


class DeltaTable(Spooled):
    def __init__(self, location: str, options: ReadOptions) -> None:
        require_extra("delta", "Reading a Delta table")
        super().__init__(Path(location), options)
        self._location = location

    def _spool(self, folder: Path) -> list[Path]:
        import deltalake

        is_plain = os.environ.get("AWS_ENDPOINT_URL", "").startswith("http:")
        settings = {"allow_http": "true"} if is_plain and address_of(self._location) else None
        with hiding_keys():
            table = deltalake.DeltaTable(self._location, storage_options=settings)
            self.notes["version"] = f"read version {table.version()} of the Delta table"
            # On one thread, the rows come in the same order every time.
            batches = table.scan(session_config={"datafusion.execution.target_partitions": "1"})
            return spool_frames(folder, map(pl.DataFrame, batches))


class IcebergTable(Spooled):
    """`location` is that of a metadata file, or `iceberg://catalog/namespace.table`."""

    def __init__(self, location: str, options: ReadOptions) -> None:
        require_extra("iceberg", "Reading an Iceberg table")
        super().__init__(Path(location), options)
        self._location = location

    def _spool(self, folder: Path) -> list[Path]:
        with hiding_keys():
            return spool_frames(folder, self._frames())

    def _frames(self) -> Iterator[pl.DataFrame]:
        from pyiceberg.catalog import load_catalog
        from pyiceberg.table import StaticTable

        if self._location.startswith("iceberg://"):
            catalog, _, name = self._location.removeprefix("iceberg://").partition("/")
            table = load_catalog(catalog).load_table(name.replace("/", "."))
        else:
            location = re.sub("^az:", "abfs:", self._location)
            table = StaticTable.from_metadata(location, _ICEBERG_FILES)
        metadata = table.metadata_location.rpartition("/")[2]
        self.notes["version"] = f"read the Iceberg table as of {metadata}"
        yield from map(pl.DataFrame, table.scan().to_arrow_batch_reader())


def open_lake(location: str, files: Collection[Path], options: ReadOptions) -> Spooled | None:
    """The table at this folder, prefix or metadata file, whose `files` these are; or None."""
    root = Path(location)
    if location.endswith(".metadata.json"):
        return IcebergTable(location, options)
    if any(each.parent == root / "_delta_log" for each in files):
        return DeltaTable(location, options)
    names = [each.name for each in files if each.parent == root / "metadata"]
    versions = {name: int(found[1]) for name in names if (found := _METADATA.fullmatch(name))}
    if not versions:
        return None
    if "version-hint.text" in names:
        return IcebergTable(location, options)
    last = max(versions.values())
    latest, *rivals = (name for name, version in versions.items() if version == last)
    if rivals:
        raise ValueError(
            f"{location}: both {latest} and {rivals[0]} could be the Iceberg table's current "
            "state; name one of those files, or iceberg://CATALOG/NAMESPACE.TABLE"
        )
    return IcebergTable(f"{location.rstrip('/')}/metadata/{latest}", options)
