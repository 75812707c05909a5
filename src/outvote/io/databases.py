"""Databases. Each is opened read-only and read once, since a query may not repeat its order."""

import shutil
import sqlite3
import tempfile
import weakref
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from outvote.core.extras import require_extra
from outvote.io.cells import as_series, common_schema, conformed, unique_names
from outvote.io.files import TableFile, part_rows
from outvote.io.typed import ParquetFile

_BATCH_SHARE = 4  # Python's objects take several times the memory of a part's cells
# Parquet would hold these as floats or as bytes, or round them to milliseconds.
_DUCKDB_CASTS = {
    "HUGEINT": "{0}::decimal(38)",
    "INTERVAL": "{0}::varchar || if(contains({0}::varchar, ':'), '', ' 00:00:00')",
    **dict.fromkeys(["UHUGEINT", "BIGNUM", "UUID", "JSON", "BIT"], "{0}::varchar"),
}


class Database(TableFile):
    """The rows wait in a private temporary folder for as long as they may be read again."""

    def parts(self) -> Iterator[pl.DataFrame]:
        return (conformed(part, self._schema) for part in self._read())

    def _read(self) -> Iterator[pl.DataFrame]:
        return (part for piece in self._pieces for part in piece.parts())

    @cached_property
    def _schema(self) -> dict[str, pl.DataType]:
        return common_schema((piece.schema() for piece in self._pieces), self._read)

    @cached_property
    def _pieces(self) -> list[ParquetFile]:
        if self.options.table and self.options.query:
            raise ValueError("give --table or --query, not both")
        folder = tempfile.TemporaryDirectory(prefix="outvote-")
        weakref.finalize(self, folder.cleanup)
        return [ParquetFile(path, self.options) for path in self._spool(Path(folder.name))]

    @abstractmethod
    def _spool(self, folder: Path) -> list[Path]:
        """Write the rows into Parquet files."""

    def _choose(self, tables: Sequence[str], views: Sequence[str]) -> str:
        """The table that was asked for, or the only one."""
        names, asked = [*tables, *views], self.options.table
        if asked is None and len(tables or views) == 1:
            return names[0]
        alike = [name for name in names if name.casefold() == str(asked).casefold()]
        if asked in names or len(alike) == 1:
            return asked if asked in names else alike[0]
        if not names:
            raise ValueError("it has no tables")
        listed = ", ".join(map(repr, names[:12])) + ", ..." * (len(names) > 12)
        fault = f"it has no table {asked!r}" if asked else "name a --table, or give a --query"
        raise ValueError(f"{fault}; there are {listed}")


def spool_rows(
    folder: Path, names: Sequence[str], fetch: Callable[[int], Sequence[Sequence[Any]]]
) -> list[Path]:
    paths: list[Path] = []
    names = unique_names(names)
    while rows := fetch(1 + part_rows(len(names)) // _BATCH_SHARE):
        columns = zip(names, zip(*rows, strict=True), strict=True)
        paths.append(folder / f"{len(paths)}.parquet")
        pl.DataFrame([as_series(name, cells) for name, cells in columns]).write_parquet(paths[-1])
    return paths


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


class SqliteFile(Database):
    def _spool(self, folder: Path) -> list[Path]:
        try:
            with closing(self._connect(folder)) as database:
                database.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)  # or a query could write a copy
                cursor = database.execute(self.options.query or self._select(database))
                if cursor.description is None:
                    raise ValueError("the query gives no rows")
                return spool_rows(
                    folder, [each[0] for each in cursor.description], cursor.fetchmany
                )
        except sqlite3.Error as error:
            raise ValueError(str(error)) from error

    def _connect(self, folder: Path) -> sqlite3.Connection:
        """In WAL mode even a reader makes files beside the database, or else needs a copy."""
        path = self.path.resolve()
        database = sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)
        try:
            database.execute("pragma schema_version")
            return database
        except sqlite3.OperationalError as error:
            database.close()
            if not error.sqlite_errorname.startswith(("SQLITE_CANTOPEN", "SQLITE_READONLY")):
                raise
        written = path.stat().st_mtime_ns
        for ending in ("", "-wal", "-journal"):
            if Path(f"{path}{ending}").exists():
                shutil.copyfile(f"{path}{ending}", folder / f"copy{ending}")
        if path.stat().st_mtime_ns != written:
            raise ValueError("it changed while it was being read")
        return sqlite3.connect(folder / "copy")

    def _select(self, database: sqlite3.Connection) -> str:
        listing = "select name from sqlite_master where type = ? and name not glob 'sqlite_*'"
        tables, views = (
            [name for (name,) in database.execute(listing, [kind])] for kind in ("table", "view")
        )
        return f"select * from {_quoted(self._choose(tables, views))}"


class DuckdbFile(Database):
    def _spool(self, folder: Path) -> list[Path]:
        require_extra("duckdb", "Reading a DuckDB file")
        import duckdb

        settings: Any = {"temp_directory": str(folder), "autoinstall_known_extensions": False}
        try:
            with duckdb.connect(str(self.path), read_only=True, config=settings) as database:
                # Neither the query nor a view in the file may touch other files, or the network.
                database.execute("set allowed_directories = ?", [[str(folder)]])
                database.execute("set enable_external_access = false")
                rows = database.sql(self.options.query or self._select(database))
                if rows is None:
                    raise ValueError("the query gives no rows")
                columns = enumerate(zip(unique_names(rows.columns), rows.types, strict=True), 1)
                casts = ", ".join(
                    f"{_DUCKDB_CASTS.get(str(kind), '{0}').format(f'#{place}')} as {_quoted(name)}"
                    for place, (name, kind) in columns
                )
                rows.project(casts).write_parquet(str(path := folder / "rows.parquet"))
                return [path]
        except duckdb.Error as error:
            raise ValueError(str(error)) from error

    def _select(self, database: Any) -> str:
        listing = "select table_schema, table_name, table_type from information_schema.tables"
        found = {
            f"{schema}.{name}".removeprefix("main."): (f"{_quoted(schema)}.{_quoted(name)}", kind)
            for schema, name, kind in database.execute(listing).fetchall()
        }
        views = [name for name, (_, kind) in found.items() if kind == "VIEW"]
        chosen = self._choose([name for name in found if name not in views], views)
        return f"select * from {found[chosen][0]}"
