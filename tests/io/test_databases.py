"""SQLite and DuckDB files, and the PostgreSQL server that OUTVOTE_TEST_POSTGRES names, if any."""

import json
import os
import shutil
import socket
import sqlite3
import subprocess
import tempfile
import time
import traceback
from contextlib import closing
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from pathlib import Path

import duckdb
import polars as pl
import psycopg
import pytest
import sqlalchemy
from helpers import read
from numpy.testing import assert_allclose

import outvote
from outvote.io import files, tables

ROWS = ", ".join(f"({n}, {5000 if n == 8 else 20 + n % 7}.5)" for n in range(1, 101))
ORDERS = [
    'create table "my orders" (id integer, amount real)',
    f'insert into "my orders" values {ROWS}',
]


def run(address, *statements):
    if address.startswith("postgres"):
        connection = psycopg.connect(address, autocommit=True)
    elif "duck" in address:
        connection = duckdb.connect(address)
    else:
        connection = sqlite3.connect(address, isolation_level=None)
    with closing(connection):
        for statement in statements:
            connection.execute(statement)


@pytest.fixture
def postgres():
    """A database of its own for each test."""
    if not (server := os.environ.get("OUTVOTE_TEST_POSTGRES")):
        pytest.skip("no PostgreSQL server is named")
    name = f"outvote_{os.getpid()}"
    run(server, f"create database {name}")
    yield sqlalchemy.make_url(server).set(database=name).render_as_string(hide_password=False)
    run(server, f"drop database {name} with (force)")


@pytest.fixture(params=["a #1.db", "duck.db", "postgres"])
def database(request, cli):
    address = request.getfixturevalue("postgres") if request.param == "postgres" else request.param
    run(address, *ORDERS)
    return address


def test_the_only_table_a_named_one_or_a_query(cli, database):
    query = "select * from \"my orders\" where 'a%:b' like 'a%' order by id;"
    for words in ([], ["--table", "My Orders"], ["--query", query]):
        result = json.loads(cli("scan", database, *words, "--json", "--save", "m").out)
        assert (result["rows"], result["oddest"][0]["row"]) == (100, 8)
        assert json.loads(cli("score", "m", database, *words, "--json").out)["rows"] == 100
    assert cli("study", database, "--query", query, "--method", "knn").error is None


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "name a --table, or give a --query; there are"),
        (["--table", "x; drop table other"], "it has no table"),
        (["--table", "other"], "it has no rows"),
        (["--query", "select nope from other"], "nope"),
        (["--query", "select 1", "--table", "other"], "not both"),
    ],
)
def test_a_mistake_gets_one_line(cli, database, words, message):
    run(database, "create table other (a integer)")
    error = cli("scan", database, *words).error
    assert message in error
    assert "\n" not in error


@pytest.mark.parametrize(
    "query",
    [
        'delete from "my orders"',
        'delete from "my orders" returning *',
        'select 1; commit; begin read write; delete from "my orders"; commit',
        "vacuum into 'copy.db'",
        "copy (select 1) to 'copy.csv'",
    ],
)
def test_a_query_changes_nothing(cli, database, query):
    before = sorted(Path().iterdir())
    assert cli("scan", database, "--query", query).error
    assert len(read(database)[0]) == 100
    assert sorted(Path().iterdir()) == before


def test_rows_keep_one_order_through_every_pass(database, monkeypatch):
    monkeypatch.setattr(tables, "_MEMORY_CELLS", 100)
    monkeypatch.setattr(tables, "_LEAST_SAMPLE", 50)
    monkeypatch.setattr(files, "PART_CELLS", 100)
    scan = outvote.scan(database, query='select * from "my orders" order by random()')
    run(database, 'delete from "my orders"')
    scan.write("out.parquet")
    written = pl.read_parquet("out.parquet")
    assert sorted(written["id"]) == list(range(1, 101))
    assert_allclose(written["outlier_score"], scan.model.outlier_score(written))


def test_a_file_by_its_url_is_still_an_input(cli):
    run("a.db", *ORDERS)
    assert len(read("sqlite:///a.db")[0]) == len(read(f"sqlite:///{Path.cwd()}/a.db")[0]) == 100
    assert "is an input" in cli("scan", "sqlite:///a.db", "--report", "a.db").error
    assert "no such file" in cli("scan", "sqlite:///b.db").error
    Path("a.csv").write_text("a\n1\n")
    assert "a.csv is not a database" in cli("scan", "a.csv", "--table", "a").error


def test_sqlite_may_change_its_types_from_row_to_row(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "PART_CELLS", 8)
    rows = "(null, 1), (null, 2), (1, 2.5), (2, 3), ('tbc', 4)"
    run(path := str(tmp_path / "a.db"), "create table t (a, b)", f"insert into t values {rows}")
    assert read(path)[0].rows() == [(None, 1), (None, 2), ("1", 2.5), ("2", 3), ("tbc", 4)]


@pytest.mark.parametrize("database", ["duck.db", "postgres"], indirect=True)
def test_types_keep_their_values(database):
    key = "00000000-0000-0000-0000-000000000001"
    query = f"""select 1.10::decimal(9, 2), date '2026-03-01', timestamptz '2026-03-01 10:00+02',
        '{key}'::uuid, array[1, 2], true, sum(9007199254740993), interval '90 minutes', 1 a, 2 a"""
    *cells, span, first, second = read(database, query=query)[0].row(0)
    moment = datetime(2026, 3, 1, 8, tzinfo=UTC)
    assert cells[:4] == [Decimal("1.10"), date(2026, 3, 1), moment, key]
    assert (str(cells[4]), *cells[5:], first, second) == ("[1, 2]", True, 2**53 + 1, 1, 2)
    assert span in (timedelta(minutes=90), "01:30:00")


def test_a_table_in_another_schema(postgres):
    run(postgres, "create schema sales", "create table sales.t as select 7 a")
    assert read(postgres, table="sales.t")[0].rows() == [(7,)]


def test_the_password_reaches_no_output(cli, postgres):
    run(postgres, *ORDERS)
    url = sqlalchemy.make_url(postgres)
    in_query = url._replace(password=None, query={"password": url.password}).render_as_string(False)
    for address in (postgres, in_query):
        said = cli("scan", address, "-o", "a.csv", "--report", "r.html", "--save", "m").out
        said += cli("scan", address, "--json").out + cli("scan", address, "--table", "x").error
        said += cli("scan", address.replace(url.password, f"{url.password}2")).error
        assert "password authentication failed" in said
        assert url.password not in said
        assert not any(url.password.encode() in path.read_bytes() for path in Path().iterdir())


@pytest.mark.parametrize(
    "address",
    [
        "postgresql://ann:hunter2@/db?host={folder}",
        "postgres://ann@/db?host={folder}&password=hunter2",
        "postgresql://ann:x@hunter2@/db?host={folder}",
        "postgresql://ann:hunter2/db?host={folder}",
        "postgresql+nothing://ann:hunter2@/db?host={folder}",
        "mysql://ann:hunter2@/db?unix_socket={folder}/none",
        "oracle://ann:hunter2@/db",
        "jdbc:postgresql://ann:hunter2@/db",
    ],
)
def test_the_password_reaches_no_error(cli, tmp_path, address):
    """Any connection is to a socket that does not exist, in the test's own folder."""
    address = address.format(folder=tmp_path)
    with pytest.raises((ValueError, OSError)) as caught:
        outvote.scan(address)
    assert "hunter2" not in "".join(traceback.format_exception(caught.value))
    assert "hunter2" not in cli("score", address, "a.csv").error


@pytest.mark.parametrize("database", ["duck.db", "postgres"], indirect=True)
def test_values_that_python_has_no_type_for_are_written_as_they_are(database):
    query = """select n, case n when 0 then 'infinity' else date '2026-01-01' + n end due,
        case n when 0 then '12000-01-01' else timestamp '2026-01-01' end far,
        '{"a": 1.10}'::json extra, interval '1 month' + n * interval '1 hour' span
        from generate_series(0, 29) series(m), lateral (select m::int n) own order by n"""
    scan = outvote.scan(database, query=query, output="out.csv", report="r.html")
    _, due, far, extra, span = pl.read_csv("out.csv", infer_schema=False).row(0)[:5]
    assert (due, far[:11], extra) == ("infinity", "12000-01-01", '{"a": 1.10}')
    assert span in ("1 mon 00:00:00", "1 month 00:00:00")
    assert "span" not in scan.cells["column"]


def test_an_address_keeps_its_last_zero(postgres):
    query = "select '192.168.1.0'::inet, '10.0.0.0/8'::cidr, array['10.0.0.0'::inet]"
    assert read(postgres, query=query)[0].row(0) == ("192.168.1.0", "10.0.0.0/8", '["10.0.0.0"]')


@pytest.mark.parametrize("name", ["100% paid", "v1.2", "sales.v1.2", "summary"])
def test_any_name_and_a_materialised_view(postgres, name):
    tables = ['"100% paid"', '"v1.2"', 'sales."v1.2"']
    run(postgres, "create schema sales", "create materialized view summary as select 'summary' a")
    run(postgres, *(f"create table {t} as select '{t.replace(chr(34), '')}' a" for t in tables))
    assert read(postgres, table=name)[0].rows() == [(name,)]


def test_only_the_owner_reads_what_is_made_of_a_servers_rows(cli, postgres):
    run(postgres, *ORDERS)
    cli("scan", postgres, "-o", "a.csv", "--report", "r.html", "--save", "m")
    assert {path.stat().st_mode & 0o777 for path in Path().iterdir()} == {0o600}


@pytest.fixture
def pooled(postgres):
    """PgBouncer in transaction mode, with one session that all its clients share."""
    if not (program := shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")):
        pytest.skip("PgBouncer is not installed")
    url = sqlalchemy.make_url(postgres)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:
        server = f"host={url.host} port={url.port} user={url.username} password={url.password}"
        settings = f"""[databases]\n* = {server}\n[pgbouncer]\nlisten_addr = 127.0.0.1
            listen_port = {port}\nunix_socket_dir =\nauth_type = any
            pool_mode = transaction\ndefault_pool_size = 1\n"""
        Path(folder, "ini").write_text(settings.replace("    ", ""))
        user = None if os.geteuid() else "postgres"  # it refuses to run as root
        if user:
            shutil.chown(folder, user)
        with subprocess.Popen([program, "-q", f"{folder}/ini"], user=user) as process:
            for _ in range(100):
                with socket.socket() as client:
                    if not client.connect_ex(("127.0.0.1", port)):
                        break
                time.sleep(0.05)
            yield url.set(port=port).render_as_string(hide_password=False)
            process.kill()


def test_a_pooled_session_can_still_write_after_a_scan(pooled):
    run(pooled, *ORDERS)
    assert len(read(pooled)[0]) == 100
    with pytest.raises(ValueError, match="read-only"):
        read(pooled, query='select * from "my orders" for update')
    run(pooled, 'delete from "my orders" where id > 10')
    assert len(read(pooled)[0]) == 10


def test_sqlite_in_wal_mode_in_a_folder_that_cannot_be_written_to():
    user = os.geteuid()
    with tempfile.TemporaryDirectory() as folder:
        run(path := f"{folder}/a.db", "pragma journal_mode = wal", *ORDERS)
        expected = read(shutil.copy(path, f"{folder}/b.db"))[0]
        Path(folder).chmod(0o555)
        os.seteuid(user or 65534)  # root may write anywhere
        try:
            assert read(path)[0].equals(expected)
        finally:
            os.seteuid(user)
