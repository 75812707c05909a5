"""Object stores, Delta and Iceberg tables, and lazy frames."""

import io
import json
import os
import socket
import traceback
from base64 import b85encode
from pathlib import Path
from string import ascii_lowercase, ascii_uppercase, digits
from urllib.request import Request, urlopen

import dask.dataframe as dd
import deltalake
import fsspec
import polars as pl
import pytest
import s3fs
from numpy.testing import assert_array_equal
from pyiceberg.catalog.sql import SqlCatalog
from pyroaring import BitMap64
from stores import KEY, SECRET, pointed_at, running_s3

import outvote
from outvote.cli.demo import orders
from outvote.core import extras
from outvote.core.atomic import replacing
from outvote.io import files
from outvote.io.catalogs import open_catalog
from outvote.io.opening import open_source
from outvote.io.settings import ReadOptions

TABLE = orders(300, "2026-03", 0)
ROWS = pl.DataFrame({"n": range(10), "shop": ["a", "b"] * 5})
KEPT = ROWS.filter(~pl.col("n").is_in([2, 7]))
Z85 = str.maketrans(
    f"{digits}{ascii_uppercase}{ascii_lowercase}!#$%&()*+-;<=>?@^_`{{|}}~",
    f"{digits}{ascii_lowercase}{ascii_uppercase}.-:+=^!/*?&<>()[]{{}}@%$#",
)


@pytest.fixture(scope="module", autouse=True)
def store():
    with running_s3() as running:
        yield running


@pytest.fixture(scope="module")
def local():
    return outvote.scan(TABLE)


def read(source):
    return pl.concat(open_source(source).parts())


def as_parquet(frame):
    frame.write_parquet(buffer := io.BytesIO())
    return buffer.getvalue()


def test_a_scan_reads_and_writes_objects(store, cli, local):
    store.pipe("lake/a/in.parquet", as_parquet(TABLE))
    names = {"-o": "out.parquet", "--cells": "c.xlsx", "--report": "r.html", "--save": "m"}
    words = [word for flag, name in names.items() for word in (flag, f"s3://lake/a/{name}")]
    assert "Wrote s3://lake/a/out.parquet" in cli("scan", "s3://lake/a/in.parquet", *words).out
    assert {Path(each).name for each in store.find("lake/a")} == {"in.parquet", *names.values()}
    assert_array_equal(read("s3://lake/a/out.parquet")["outlier_score"], local.scores)
    assert cli("score", "s3://lake/a/m", "s3://lake/a/in.parquet").error is None
    assert not [*Path().iterdir()]
    for content in store.cat("lake/a", recursive=True).values():
        assert KEY.encode() not in content
        assert SECRET.encode() not in content


@pytest.mark.parametrize("pattern", ["b", "b/", "b/*/*.csv", "b/day=*"])
def test_a_prefix_or_a_glob_is_one_table(store, pattern):
    store.pipe({f"lake/b/day={day}/part.csv": f"n;x\n{day};1,5\n".encode() for day in (10, 2)})
    store.pipe({"lake/b/_SUCCESS": b"x", "lake/b/day=2/.part.csv.crc": b"x"})
    store.pipe("lake/bb/other.csv", b"z\n1\n")
    source = open_source(f"s3://lake/{pattern}")
    assert pl.concat(source.parts()).rows() == [("2", "1,5", "2"), ("10", "1,5", "10")]
    assert source.style.separator == ";"


def test_a_stored_workbook_has_all_its_sheets(store):
    ROWS.write_excel(buffer := io.BytesIO(), "stock")
    store.pipe("lake/c.xlsx", buffer.getvalue())
    tables = open_catalog("s3://lake/c.xlsx", ReadOptions()).tables
    assert pl.concat(tables["stock"].parts()).equals(ROWS)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["s3://lake/none.csv"], "s3://lake/none.csv: no such bucket or object"),
        (["s3://nowhere/x.csv"], "s3://nowhere/x.csv: no such bucket or object"),
        (["s3://lake/d/*.json"], "s3://lake/d/*.json: no such bucket or object"),
        (["s3://lake/d"], "s3://lake/d/2.csv: unlike the first file"),
        ([f"s3://{KEY}:a/{SECRET}@lake/x.csv"], "credentials belong in the environment"),
        ([f"s3://lake/x.csv?Signature={SECRET}"], "credentials belong in the environment"),
        (["s3://lake/d/1.csv", "-o", "s3://lake/d/1.csv"], "s3://lake/d/1.csv is an input"),
        (["s3://lake/d/1.csv", "-o", "s3://nowhere/o.csv"], "s3://nowhere/o.csv: no such bucket"),
        (["s3://lake/d/1.csv", "--report", "s3://lake/d"], "it is a folder"),
    ],
)
def test_bad_addresses(store, cli, words, cause):
    store.pipe({"lake/d/1.csv": b"a\n1\n", "lake/d/2.csv": b"b\n1\n"})
    error = cli("scan", *words).error
    assert cause in error
    assert SECRET not in error
    assert store.cat("lake/d/1.csv") == b"a\n1\n"


def test_refused_credentials_are_not_repeated(store):
    def allow(count):
        url = f"{os.environ['AWS_ENDPOINT_URL']}/moto-api/reset-auth"
        urlopen(Request(url, count, {"Content-Type": "text/plain"})).close()

    store.pipe("lake/e.csv", b"a\n1\n")
    allow(b"0")
    try:
        with pytest.raises(ValueError, match="access was refused") as caught:
            outvote.scan("s3://lake/e.csv")
    finally:
        allow(b"inf")
    assert caught.value.__context__ is caught.value.__cause__ is None
    assert KEY not in "".join(traceback.format_exception(caught.value))


def test_an_endpoint_that_does_not_answer(monkeypatch):
    monkeypatch.setattr(s3fs.S3FileSystem, "retries", 1)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pointed_at(closed.getsockname()[1]), pytest.raises(ValueError, match="not connect"):
            outvote.scan("s3://lake/x.csv")


@pytest.mark.parametrize(
    ("source", "extra"),
    [
        ("s3://b/x", "s3"),
        ("gs://b/x", "gcs"),
        ("az://b/x", "azure"),
        ("iceberg://c/n.t", "iceberg"),
    ],
)
def test_a_missing_extra_is_named(monkeypatch, source, extra):
    monkeypatch.setattr(extras, "find_spec", lambda name: None)
    with pytest.raises(ImportError, match=f"outvote's {extra} extra"):
        outvote.scan(source)


def test_an_interrupted_upload_leaves_the_earlier_object(store, monkeypatch):
    store.pipe("lake/f.csv", b"earlier")
    with pytest.raises(KeyboardInterrupt), replacing("s3://lake/f.csv") as file:
        file.write(b"half")
        raise KeyboardInterrupt
    call, sent = s3fs.S3FileSystem._call_s3, []

    async def breaking(self, method, *arguments, **named):
        if method == "upload_part" and sent:
            raise OSError("the line broke")
        sent.extend([method] * (method == "upload_part"))
        return await call(self, method, *arguments, **named)

    monkeypatch.setattr(s3fs.S3FileSystem, "_call_s3", breaking)
    monkeypatch.setattr(s3fs.core, "calculate_chunksize", lambda *_, **__: 5 * 2**20)
    with pytest.raises(ValueError, match="the line broke"), replacing("s3://lake/f.csv") as file:
        file.write(bytes(11 * 2**20))
    assert (sent, store.cat("lake/f.csv")) == (["upload_part"], b"earlier")


def write_delta(place, has_vectors):
    settings = {"allow_http": "true"} if place.startswith("s3:") else None
    features = {"delta.enableDeletionVectors": "true"} if has_vectors else None
    deltalake.write_deltalake(
        place, ROWS, partition_by="shop", configuration=features, storage_options=settings
    )
    if has_vectors:
        mark_deleted(f"{place}/_delta_log", {"a": 1, "b": 3})
    else:
        deltalake.DeltaTable(place, storage_options=settings).delete("n in (2, 7)")
    return deltalake.DeltaTable(place, storage_options=settings)


def mark_deleted(log, rows):
    """deltalake rewrites files, so this writes Spark's deletion vectors, as the protocol says."""
    store, lines = fsspec.url_to_fs(log)[0], []
    actions = map(json.loads, store.cat(f"{log}/{0:020}.json").splitlines())
    for file in (each["add"] for each in actions if "add" in each):
        bitmap = BitMap64([rows[file["partitionValues"]["shop"]]])
        data = (1681511377).to_bytes(4, "little") + bitmap.serialize()
        vector = {"storageType": "i", "sizeInBytes": len(data), "cardinality": 1}
        vector["pathOrInlineDv"] = b85encode(data, pad=True).decode().translate(Z85)
        lines += [{"remove": {"path": file["path"], "dataChange": True}}]
        lines += [{"add": file | {"deletionVector": vector}}]
    store.pipe(f"{log}/{1:020}.json", "\n".join(map(json.dumps, lines)).encode())


@pytest.mark.parametrize("has_vectors", [False, True])
@pytest.mark.parametrize("root", ["{}", "s3://lake"])
def test_a_delta_table_is_read_without_its_deleted_rows(tmp_path, root, has_vectors):
    table = write_delta(place := f"{root.format(tmp_path)}/delta{has_vectors}", has_vectors)
    assert len(pl.DataFrame(table.deletion_vectors())) == 2 * has_vectors
    source = open_source(place)
    assert pl.concat(source.parts()).sort("n").equals(KEPT)
    assert source.notes == ["read version 1 of the Delta table"]
    for inside in ("shop=a", "*/*.parquet"):
        with pytest.raises(ValueError, match=r"is a Delta table, .* name that folder itself"):
            read(f"{place}/{inside}")
    with pytest.raises(ValueError, match="is an input"):
        source.check_outputs([Path(table.file_uris()[0])])


def write_iceberg(tmp_path, warehouse):
    settings = {"uri": f"sqlite:///{tmp_path}/catalog.db", "warehouse": warehouse}
    settings["py-io-impl"] = "pyiceberg.io.fsspec.FsspecFileIO"
    (catalog := SqlCatalog("shop", **settings)).create_namespace("sales")
    table = catalog.create_table("sales.rows", ROWS.to_arrow().schema)
    table.append(ROWS.to_arrow())
    earlier = table.metadata_location
    table.delete("n in (2, 7)")
    return catalog, table.location().removeprefix("file://"), earlier.removeprefix("file://")


@pytest.mark.parametrize("root", ["file://{}", "s3://lake/iceberg"])
def test_an_iceberg_table_is_read_without_its_deleted_rows(tmp_path, root, monkeypatch):
    catalog, place, earlier = write_iceberg(tmp_path, root.format(tmp_path))
    monkeypatch.setattr("pyiceberg.catalog.load_catalog", {"shop": catalog}.get)
    assert read(place).equals(KEPT)
    assert read("iceberg://shop/sales.rows").equals(KEPT)
    assert read(earlier).equals(ROWS)
    with pytest.raises(ValueError, match="is an Iceberg table"):
        read(f"{place}/data")
    with pytest.raises(ValueError, match=r"does not exist: sales\.none"):
        read("iceberg://shop/sales.none")


def test_the_state_of_an_iceberg_table_is_never_guessed(tmp_path):
    _, place, earlier = write_iceberg(tmp_path, f"file://{tmp_path}")
    Path(place, "metadata/00002-lost.metadata.json").write_bytes(Path(earlier).read_bytes())
    with pytest.raises(ValueError, match="could be the Iceberg table's current state"):
        read(place)
    Path(place, "metadata/version-hint.text").write_text(Path(earlier).name)
    assert read(place).equals(ROWS)


def test_a_lazy_frame_is_computed_once_and_in_batches(local, monkeypatch):
    sizes = []

    def note(batch):
        sizes.append(len(batch))
        return batch

    lazy = pl.concat(each.lazy() for each in TABLE.iter_slices(100))
    lazy = lazy.map_batches(note, streamable=True)
    assert_array_equal(outvote.scan(lazy).scores, local.scores)
    assert (sum(sizes), max(sizes) < len(TABLE)) == (len(TABLE), True)


def test_a_dask_frame_is_read_by_its_partitions(local, monkeypatch):
    frame = dd.from_pandas(TABLE.to_pandas(), npartitions=3)
    assert_array_equal(local.model.outlier_score(frame), local.model.outlier_scores_)
    monkeypatch.setattr(files, "PART_CELLS", 100 * TABLE.width)
    assert [*map(len, open_source(frame).parts())] == [100] * 3
    assert_array_equal(outvote.scan(frame).scores, local.scores)
