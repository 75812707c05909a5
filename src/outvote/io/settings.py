"""What a reader may be told, and the limits that it holds a file to."""

import zipfile
from pathlib import Path
from typing import NamedTuple

RESULT_COLUMNS = ("outlier_score", "outlier_rank", "is_outlier", "reason")
GROUP_COLUMN = "duplicate_group"  # it follows those, if there are any duplicates
MAX_CELL_CHARACTERS = 1_000_000
MAX_LINE_CHARACTERS = 16_000_000
MAX_WHOLE_BYTES = 4 * 2**30  # unpacked, of a format that has to be read at once
MAX_EXPANSION = 500  # of a compressed file, once it has passed 128 MiB
_FREE_BYTES = 2**27


class ReadOptions(NamedTuple):
    encoding: str | None = None  # of a text file
    sheet: str | None = None  # of a workbook
    table: str | None = None  # of a database
    query: str | None = None


def check_expansion(path: Path, unpacked: int) -> None:
    if unpacked > max(_FREE_BYTES, MAX_EXPANSION * path.stat().st_size):
        raise ValueError(f"it unpacks to over {MAX_EXPANSION} times its size; unpack it first")


def check_whole(unpacked: int) -> None:
    if unpacked > MAX_WHOLE_BYTES:
        raise ValueError("it is over the limit of 4 GiB for this format; use CSV or Parquet")


def check_archive(path: Path) -> None:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            unpacked = sum(member.file_size for member in archive.infolist())
        check_whole(unpacked)
        check_expansion(path, unpacked)
