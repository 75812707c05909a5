"""Which reader a file needs."""

import re
from pathlib import Path

from outvote.io.databases import DuckdbFile, SqliteFile
from outvote.io.delimited import DelimitedFile
from outvote.io.files import TableFile
from outvote.io.streams import COMPRESSIONS
from outvote.io.typed import ArrayFile, ArrowFile, JsonFile, ParquetFile
from outvote.io.workbooks import Workbook

READERS: dict[str, type[TableFile]] = {
    **dict.fromkeys([".csv", ".tsv", ".tab"], DelimitedFile),
    **dict.fromkeys([".parquet", ".pq"], ParquetFile),
    **dict.fromkeys([".feather", ".arrow", ".arrows", ".ipc"], ArrowFile),
    **dict.fromkeys([".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"], Workbook),
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], JsonFile),
    **dict.fromkeys([".npy", ".npz"], ArrayFile),
    **dict.fromkeys([".sqlite", ".sqlite3"], SqliteFile),
    ".duckdb": DuckdbFile,
}
_SIGNATURES: dict[bytes, type[TableFile]] = {
    rb"PAR1\x15": ParquetFile,
    rb"ARROW1\0|FEA1|\xff{4}": ArrowFile,
    rb"SQLite format 3\0": SqliteFile,
    rb".{8}DUCK..\0": DuckdbFile,
    rb"\x93NUMPY": ArrayFile,
    rb"PK\x03\x04|\xd0\xcf\x11\xe0": Workbook,
    rb'(\xef\xbb\xbf)?\s*(\[\s*)?\{\s*"': JsonFile,
}


def format_suffix(path: Path) -> str:
    """The suffix that names the format, under any that names a compression."""
    return (path.with_suffix("") if path.suffix.lower() in COMPRESSIONS else path).suffix.lower()


def reader_of(path: Path) -> type[TableFile]:
    """By its name if that tells, and otherwise by how it starts."""
    if (suffix := format_suffix(path)) in READERS or path.suffix.lower() == ".zip":
        return READERS.get(suffix, DelimitedFile)
    with path.open("rb") as file:
        start = file.read(64)
    found = (reader for mark, reader in _SIGNATURES.items() if re.match(mark, start, re.DOTALL))
    return next(found, DelimitedFile)
