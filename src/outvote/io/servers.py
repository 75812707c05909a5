"""A database server, named by a URL whose password goes nowhere but to the server."""

from pathlib import Path
from typing import Any

from outvote.core.extras import require_extra
from outvote.io.databases import Database, spool_rows
from outvote.io.settings import ReadOptions

# Only servers on which a whole session can be made read-only.
_READ_ONLY = {
    "postgresql": "set session characteristics as transaction read only",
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

    def _spool(self, folder: Path) -> list[Path]:
        import sqlalchemy

        try:
            engine = sqlalchemy.create_engine(self._url, poolclass=sqlalchemy.NullPool)
            with engine.connect() as connection:
                connection.exec_driver_sql(_READ_ONLY[self._url.get_backend_name()])
                connection.commit()
                query = self.options.query or self._select(sqlalchemy.inspect(connection))
                streaming = connection.execution_options(stream_results=True, no_parameters=True)
                with streaming.exec_driver_sql(query) as rows:
                    return spool_rows(folder, list(rows.keys()), rows.fetchmany)
        except (sqlalchemy.exc.SQLAlchemyError, TypeError, ValueError) as error:
            cause = str(getattr(error, "orig", error))
        # Raised here, it has no link to an error that might repeat the password.
        for secret in filter(None, [self._url.password, self._url.query.get("password")]):
            cause = cause.replace(str(secret), "***")
        raise ValueError(cause)

    def _select(self, inspector: Any) -> str:
        schema = (self.options.table or "").rpartition(".")[0]
        quote = inspector.dialect.identifier_preparer.quote_identifier
        tables, views = (
            [f"{schema}.{name}" if schema else name for name in listing(schema or None)]
            for listing in (inspector.get_table_names, inspector.get_view_names)
        )
        name = self._choose(tables, views).removeprefix(f"{schema}.")
        return f"select * from {'.'.join(map(quote, filter(None, [schema, name])))}"


def _parse(address: str) -> Any:
    """No error here repeats the address."""
    scheme, _, rest = address.partition("://")
    if scheme.partition("+")[0] not in _DRIVERS:
        raise ValueError(
            f"cannot read {scheme}:// addresses; a URL must be of PostgreSQL, MySQL, MariaDB, "
            "SQLite or DuckDB"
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
