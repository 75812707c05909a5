"""The files of a folder or a glob, and the columns that their folders' names add."""

import glob
import os
import re
from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple, NoReturn
from urllib.parse import unquote

from outvote.core.passwords import without_passwords

# What Spark, Hadoop, Office and file browsers keep beside the data. None of it holds rows of it.
_BOOKKEEPING = re.compile(
    r"_(SUCCESS|(common_|spark_)?metadata|temporary|(committed|started)_.*)|__MACOSX|~\$.*"
    r"|\._.*|\..*\.(crc|partial|parts)|\.DS_Store|Thumbs\.db|desktop\.ini"
)
TABLE_LOGS = {
    "a Delta": "_delta_log",
    "an Iceberg": "metadata/*.metadata.json*",
    "a Hudi": ".hoodie",
}
_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"
WILDCARD = re.compile(r"[*?[]")


class Listing(NamedTuple):
    root: Path  # the folders below it may be named `key=value`
    files: list[Path]
    hidden: list[Path]


def list_files(pattern: str) -> Listing:
    """One file, a folder's files at any depth, or a glob's."""
    path = Path(pattern)
    if path.exists():
        root, matches = (path if path.is_dir() else path.parent), [path]
    else:
        root = _before_wildcards(path)
        found = map(Path, glob.glob(pattern, recursive=True))  # noqa: PTH207
        matches = [p for p in found if not any(map(_BOOKKEEPING.fullmatch, _below(root, p)))]
        if not matches:
            raise FileNotFoundError(f"{without_passwords(pattern)}: no such file")
        root = _above_partitions(root)
    hidden: list[Path] = []
    files = {
        file for each in matches for file in (_walk(each, hidden) if each.is_dir() else [each])
    }
    if not path.is_file():
        _refuse_versioned_tables({each.parent for each in files})
    return Listing(root, sorted(files, key=_natural_order), sorted(set(hidden)))


def among_objects(pattern: Path, objects: list[Path]) -> Listing:
    """As `list_files`, for the objects that a store has listed."""
    root = _before_wildcards(pattern)
    kept = [each for each in objects if not any(map(_BOOKKEEPING.fullmatch, _below(root, each)))]
    hidden = {each for each in kept if any(name.startswith(".") for name in _below(root, each))}
    files = sorted(set(kept) - hidden, key=_natural_order)
    return Listing(root if root == pattern else _above_partitions(root), files, sorted(hidden))


def _before_wildcards(pattern: Path) -> Path:
    return Path(*takewhile(lambda part: not WILDCARD.search(part), pattern.parts))


def _above_partitions(root: Path) -> Path:
    return _above_partitions(root.parent) if "=" in root.name else root


def list_entries(folder: Path) -> list[Path]:
    """What lies directly in a folder, and is neither hidden nor bookkeeping."""
    names = (each.name for each in folder.iterdir())
    kept = (name for name in names if not (name.startswith(".") or _BOOKKEEPING.fullmatch(name)))
    return sorted((folder / name for name in kept), key=_natural_order)


def _natural_order(path: Path) -> tuple[list[list[str | int]], Path]:
    """`part-2` comes before `part-10`."""
    names = (enumerate(re.split(r"([0-9]+)", name)) for name in path.parts)
    return [[int(piece) if place % 2 else piece for place, piece in own] for own in names], path


def _refuse_versioned_tables(folders: set[Path]) -> None:
    """Their folders keep the files of deleted rows, and only their logs tell which those are."""
    real = {each.resolve() for each in folders}
    for folder in sorted(real.union(*(each.parents for each in real))):
        for kind, log in TABLE_LOGS.items():
            if any(folder.glob(log)):
                refuse_table(folder, kind)


def refuse_table(folder: object, kind: str) -> NoReturn:
    advice = "export it as Parquet" if "Hudi" in kind else "name that folder itself"
    raise ValueError(f"{folder} is {kind} table, whose files include deleted rows; {advice}")


def _below(root: Path, path: Path) -> tuple[str, ...]:
    return path.parts[len(root.parts) :]


def _walk(top: Path, hidden: list[Path]) -> Iterator[Path]:
    def refuse(error: OSError) -> NoReturn:
        raise error

    seen = set()
    for name, folders, files in os.walk(top, onerror=refuse, followlinks=True):
        if (real := Path(name).resolve()) in seen:  # a second link to it, or a loop
            folders.clear()
            continue
        seen.add(real)
        for names in (folders, files):
            kept = [each for each in sorted(names) if not _BOOKKEEPING.fullmatch(each)]
            hidden += [Path(name, each) for each in kept if each.startswith(".")]
            names[:] = [each for each in kept if not each.startswith(".")]
        yield from (Path(name, each) for each in files)


def partition_values(root: Path, path: Path) -> dict[str, str | None]:
    pairs = (folder.split("=", 1) for folder in _below(root, path)[:-1] if "=" in folder)
    return {unquote(key): None if own == _NULL_PARTITION else unquote(own) for key, own in pairs}
