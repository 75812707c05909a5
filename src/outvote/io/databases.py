"""Databases. Each is opened read-only and read once, since a query may not repeat its order."""

import shutil
import sqlite3
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from outvote.core.extras import require_extra
from outvote.io.cells import as_series, unique_names
from outvote.io.files import part_rows
from outvote.io.settings import ReadOptions
from outvote.io.spooled import Spooled
from outvote.table.names import match_names
from outvote.table.table import NoRowsError

_BATCH_SHARE = 4  # Python's objects take several times the memory of a part's cells
# Parquet would hold these as floats or as bytes, or round them to milliseconds.
_DUCKDB_CASTS = {
    "HUGEINT": "{0}::decimal(38)",
    "INTERVAL": "{0}::varchar || if(contains({0}::varchar, ':'), '', ' 00:00:00')",
    **dict.fromkeys(["UHUGEINT", "BIGNUM", "UUID", "JSON", "BIT"], "{0}::varchar"),
}


class ForeignKey(NamedTuple):
    table: str
    columns: tuple[str, ...]
    parent: str
    keys: tuple[str, ...]


class Session(ABC):
    """An open database, which every query sees in the same state."""

    @abstractmethod
    def listing(self, asked: str = "") -> tuple[dict[str, str], dict[str, str]]:
        """Its tables and its views, each with its name in SQL. `asked` may name another schema."""

    @abstractmethod
    def foreign_keys(self) -> Iterable[ForeignKey]: ...

    @abstractmethod
    def spool(self, query: str, folder: Path) -> list[Path]:
        """Write the query's rows into Parquet files."""


class Database(Spooled):
    @abstractmethod
    def _open(self, folder: Path) -> AbstractContextManager[Session]:
        """`folder` is private, and for any files that it needs."""

    @abstractmethod
    def _explaining(self) -> AbstractContextManager[None]:
        """Turns the driver's errors into `ValueError`."""

    def _spool(self, folder: Path) -> list[Path]:
        asked, query = self.options.table, self.options.query
        if asked and query:
            raise ValueError("give --table or --query, not both")
        with self._explaining(), self._open(folder) as session:
            query = query or f"select * from {_choose(asked, *session.listing(asked or ''))}"
            return session.spool(query, folder)

    def tables(self) -> tuple[dict[str, Spooled], list[ForeignKey], dict[str, str]]:
        """Every table but no view; the declared keys; and why any table could not be read.

        One transaction reads them all, or else rows that are added meanwhile would seem orphans.
        """
        tables, unreadable = dict[str, Spooled](), {}
        with self._explaining(), self._open(self._folder) as session:
            for index, (name, quoted) in enumerate(session.listing()[0].items()):
                (folder := self._folder / str(index)).mkdir()
                try:
                    with self._explaining():
                        paths = session.spool(f"select * from {quoted}", folder)
                    tables[name] = _Copied(self.path, self.options, paths)
                except ValueError as error:
                    unreadable[name] = str(error).partition("\n")[0]
            keys = [_as_read(each, tables) for each in session.foreign_keys()]
        return tables, [*dict.fromkeys(filter(None, keys))], unreadable


class _Copied(Spooled):
    def __init__(self, path: Path, options: ReadOptions, pieces: list[Path]) -> None:
        super().__init__(path, options)
        self._paths = pieces

    def _spool(self, folder: Path) -> list[Path]:
        return self._paths


def _as_read(key: ForeignKey, tables: Mapping[str, Spooled]) -> ForeignKey | None:
    """Under the names that the tables have, whatever their case; None if they lack any."""
    with suppress(ValueError):
        table, parent = match_names([key.table], [*tables]) + match_names([key.parent], [*tables])
        columns, keys = (
            tuple(match_names(wanted, tables[name].schema().names()))
            for name, wanted in ((table, key.columns), (parent, key.keys))
        )
        return ForeignKey(table, columns, parent, keys) if len(columns) == len(keys) else None
    return None


def _choose(asked: str | None, tables: dict[str, str], views: dict[str, str]) -> str:
    """In SQL, the table that was asked for, or the only one."""
    quoted, names = views | tables, [*tables, *views]
    if asked is None and len(tables or views) == 1:
        return quoted[names[0]]
    alike = [name for name in names if name.casefold() == str(asked).casefold()]
    if asked in names or len(alike) == 1:
        return quoted[asked if asked in names else alike[0]]
    if not names:
        raise ValueError("it has no tables")
    listed = ", ".join(map(repr, names[:12])) + ", ..." * (len(names) > 12)
    fault = f"it has no table {asked!r}" if asked else "name a --table, or give a --query"
    raise ValueError(f"{fault}; there are {listed}" + ", and `scan --all` takes all" * (not asked))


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
    @contextmanager
    def _open(self, folder: Path) -> Iterator[Session]:
        with closing(self._connect(folder)) as database:
            database.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)  # or a query could write a copy
            database.execute("begin")
            yield _SqliteSession(database)

    def _explaining(self) -> AbstractContextManager[None]:
        return _as_value_error(sqlite3.Error)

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


class _SqliteSession(Session):
    def __init__(self, database: sqlite3.Connection) -> None:
        self._run = database.execute

    def listing(self, asked: str = "") -> tuple[dict[str, str], dict[str, str]]:
        listing = "select name from sqlite_master where type = ? and name not glob 'sqlite_*'"
        tables, views = (
            {name: _quoted(name) for (name,) in self._run(listing, [kind])}
            for kind in ("table", "view")
        )
        return tables, views

    def foreign_keys(self) -> Iterator[ForeignKey]:
        declared = (
            'select id, "table", "from", "to" from pragma_foreign_key_list(?) order by id, seq'
        )
        primary = "select name from pragma_table_info(?) where pk order by pk"
        for table in self.listing()[0]:
            for _, pairs in groupby(self._run(declared, [table]).fetchall(), lambda row: row[0]):
                _, (parent, *_), columns, keys = zip(*pairs, strict=True)
                if None in keys:  # it names only the table
                    keys = tuple(name for (name,) in self._run(primary, [parent]))
                yield ForeignKey(table, columns, parent, keys)

    def spool(self, query: str, folder: Path) -> list[Path]:
        if (cursor := self._run(query)).description is None:
            raise NoRowsError("the query gives no rows")
        return spool_rows(folder, [each[0] for each in cursor.description], cursor.fetchmany)


class DuckdbFile(Database):
    """While the file is open for reading, DuckDB lets no one write to it."""

    @contextmanager
    def _open(self, folder: Path) -> Iterator[Session]:
        import duckdb

        settings: Any = {"temp_directory": str(folder), "autoinstall_known_extensions": False}
        with duckdb.connect(str(self.path), read_only=True, config=settings) as database:
            # Neither the query nor a view in the file may touch other files, or the network.
            database.execute("set allowed_directories = ?", [[str(folder)]])
            database.execute("set enable_external_access = false")
            yield _DuckdbSession(database)

    def _explaining(self) -> AbstractContextManager[None]:
        require_extra("duckdb", "Reading a DuckDB file")
        import duckdb

        return _as_value_error(duckdb.Error)


class _DuckdbSession(Session):
    def __init__(self, database: Any) -> None:
        self._database = database

    def listing(self, asked: str = "") -> tuple[dict[str, str], dict[str, str]]:
        listing = "select table_schema, table_name, table_type from information_schema.tables"
        tables, views = dict[str, str](), dict[str, str]()
        for schema, name, kind in self._database.execute(listing).fetchall():
            found = views if kind == "VIEW" else tables
            found[_within(schema, name)] = f"{_quoted(schema)}.{_quoted(name)}"
        return tables, views

    def foreign_keys(self) -> Iterator[ForeignKey]:
        declared = """select schema_name, table_name, constraint_column_names, referenced_table,
            referenced_column_names from duckdb_constraints() where constraint_type = 'FOREIGN KEY'
        """
        for schema, table, columns, parent, keys in self._database.execute(declared).fetchall():
            yield ForeignKey(_within(schema, table), (*columns,), _within(schema, parent), (*keys,))

    def spool(self, query: str, folder: Path) -> list[Path]:
        if (rows := self._database.sql(query)) is None:
            raise NoRowsError("the query gives no rows")
        columns = enumerate(zip(unique_names(rows.columns), rows.types, strict=True), 1)
        casts = ", ".join(
            f"{_DUCKDB_CASTS.get(str(kind), '{0}').format(f'#{place}')} as {_quoted(name)}"
            for place, (name, kind) in columns
        )
        rows.project(casts).write_parquet(str(path := folder / "rows.parquet"))
        return [path]


def _within(schema: str, name: str) -> str:
    return f"{schema}.{name}".removeprefix("main.")


@contextmanager
def _as_value_error(kind: type[Exception]) -> Iterator[None]:
    try:
        yield
    except kind as error:
        raise ValueError(str(error)) from error
