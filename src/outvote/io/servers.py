"""A database server, named by a URL whose password goes nowhere but to the server."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

from outvote.core.extras import require_extra
from outvote.core.passwords import hiding
from outvote.io.databases import Database, ForeignKey, Session, spool_rows
from outvote.io.settings import ReadOptions

# Only servers that can refuse all writing. A pooler such as PgBouncer hands a PostgreSQL session on
# to other clients, so there it holds for one transaction. In MySQL, DDL would end that transaction.
_READ_ONLY = {
    "postgresql": "set transaction isolation level repeatable read, read only",
    "mysql": "set session transaction read only",
    "mariadb": "set session transaction read only",
}
_DRIVERS = dict.fromkeys(["postgres", "postgresql"], "postgresql+psycopg")
_DRIVERS |= {"mysql": "mysql+pymysql", "mariadb": "mariadb+pymysql"}


class Server(Database):
    def __init__(self, address: str, options: ReadOptions) -> None:
        self._url = _parse(address)
        public = self._url._replace(password=None, query={})
        self.name = public.set(drivername=address.partition(":")[0]).render_as_string()
        super().__init__(Path(), options)

    @contextmanager
    def _open(self, folder: Path) -> Iterator[Session]:
        import sqlalchemy

        engine = sqlalchemy.create_engine(self._url, poolclass=sqlalchemy.NullPool)
        with engine.connect() as connection:
            connection.exec_driver_sql(_READ_ONLY[self._url.get_backend_name()])
            if self._url.get_driver_name() == "psycopg":
                _keep_values(connection.connection.driver_connection)
            yield _ServerSession(connection, sqlalchemy.inspect(connection))

    def _explaining(self) -> AbstractContextManager[None]:
        from sqlalchemy.exc import SQLAlchemyError

        secrets = self._url.password, self._url.query.get("password")
        return hiding(secrets, (SQLAlchemyError, TypeError, ValueError))


class _ServerSession(Session):
    def __init__(self, connection: Any, inspector: Any) -> None:
        self._connection, self._inspector = connection, inspector

    def listing(self, asked: str = "") -> tuple[dict[str, str], dict[str, str]]:
        """A dot in --table may follow a schema's name, or be a part of either name."""
        inspector, tables, views = self._inspector, dict[str, str](), dict[str, str]()
        schemas = [each for each in inspector.get_schema_names() if asked.startswith(f"{each}.")]
        for schema in [*schemas, None]:
            names = inspector.get_view_names(schema)
            if inspector.dialect.name == "postgresql":
                names = [*names, *inspector.get_materialized_view_names(schema)]
                names += inspector.get_foreign_table_names(schema)
            tables |= self._quoted(schema, inspector.get_table_names(schema))
            views |= self._quoted(schema, names)
        return tables, views

    def _quoted(self, schema: str | None, names: list[str]) -> dict[str, str]:
        quote = self._inspector.dialect.identifier_preparer.quote_identifier
        paths = ([schema, name] if schema else [name] for name in names)
        # A percent sign is doubled for parameters, and there are none.
        return {".".join(path): ".".join(map(quote, path)).replace("%%", "%") for path in paths}

    def foreign_keys(self) -> Iterator[ForeignKey]:
        for (_, table), declared in self._inspector.get_multi_foreign_keys().items():
            for key in (each for each in declared if not each["referred_schema"]):
                columns, keys = key["constrained_columns"], key["referred_columns"]
                yield ForeignKey(table, (*columns,), key["referred_table"], (*keys,))

    def spool(self, query: str, folder: Path) -> list[Path]:
        streaming = {"stream_results": True, "no_parameters": True}
        with (
            self._connection.begin_nested(),  # so that a refused table ends only its own query
            self._connection.exec_driver_sql(query, execution_options=streaming) as rows,
        ):
            return spool_rows(folder, list(rows.keys()), rows.fetchmany)


def _keep_values(connection: Any) -> None:
    """Have psycopg give as text what Python's types would refuse or change."""
    import psycopg
    from psycopg.adapt import Loader
    from psycopg.types.string import TextLoader

    class TimeLoader(Loader):
        """Python has no infinite or far dates, and no months in a duration."""

        def __init__(self, oid: int, context: Any = None) -> None:
            super().__init__(oid, context)
            self._usual = psycopg.adapters.get_loader(oid, self.format)(oid, context)  # type: ignore[misc]

        def load(self, data: Any) -> Any:
            text = bytes(data).decode()
            if "mon" in text or "year" in text:
                return text if ":" in text else f"{text} 00:00:00"
            try:
                return self._usual.load(data)
            except psycopg.DataError:
                return text

    for name in ("date", "time", "timestamp", "timestamptz", "interval"):
        connection.adapters.register_loader(name, TimeLoader)
    for name in ("json", "jsonb", "inet", "cidr"):
        connection.adapters.register_loader(name, TextLoader)


def _parse(address: str) -> Any:
    """No error here repeats the address."""
    scheme, _, rest = address.partition("://")
    if scheme.partition("+")[0] not in _DRIVERS:
        raise ValueError(
            f"cannot read {scheme}:// addresses; a URL must be of PostgreSQL, MySQL, MariaDB, "
            "SQLite or DuckDB, or start with s3://, gs://, az:// or iceberg://"
        )
    require_extra("database", "Reading from a database server")
    import sqlalchemy

    # With a bare @, a part of the password would pass for the host, and be shown as that.
    if not set("@?") & set(rest.rpartition("@")[0]):
        try:
            return sqlalchemy.make_url(f"{_DRIVERS.get(scheme, scheme)}://{rest}")
        except (sqlalchemy.exc.ArgumentError, ValueError):
            pass
    raise ValueError(
        f"the URL should read {scheme}://user:password@host:port/database, "
        "with any other @ written as %40 and ? as %3F"
    )
