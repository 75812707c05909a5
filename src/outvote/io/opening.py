"""Which source an input stands for."""

import os
import re
import shutil
import sys
import tempfile
import weakref
from collections.abc import Callable
from contextlib import nullcontext, suppress
from pathlib import Path
from stat import S_ISREG
from typing import Any

from outvote.core.stores import address_of
from outvote.io.databases import Database
from outvote.io.files import TableFile
from outvote.io.folders import Listing, list_files
from outvote.io.formats import READERS, format_suffix, reader_of
from outvote.io.lakes import IcebergTable, open_lake
from outvote.io.memory import open_memory
from outvote.io.pictures import IMAGE_SUFFIXES, ImageSource
from outvote.io.servers import Server
from outvote.io.settings import ReadOptions
from outvote.io.source import Source, naming
from outvote.io.stored import list_objects, stored_tables, underlying
from outvote.io.tables import TableSource
from outvote.io.typed import ArrayFile, read_arrays

_URL = re.compile(r"([a-z][\w+]+)://(.*)", re.DOTALL)
_NAMED_FILES = 5  # in a note


def open_source(source: Any, options: ReadOptions | None = None) -> Source:
    """A frame, an array, a file, a folder, a glob, an address, or "-" for standard input."""
    if isinstance(source, Source):
        return source
    options = options or ReadOptions()
    if isinstance(source, str | os.PathLike):
        opened = next(filter(None, (opener(os.fspath(source), options) for opener in OPENERS)))
    else:
        opened = open_memory(source, options)
    files = map(underlying, getattr(opened, "files", []))
    if (options.table or options.query) and not any(isinstance(e, Database) for e in files):
        raise ValueError(f"{opened.name} is not a database, so it takes no --table or --query")
    return opened


def _open_stored(name: str, options: ReadOptions) -> Source | None:
    if not (address := address_of(name)):
        return None
    objects = list_objects(address)
    if lake := open_lake(address, objects, options):
        return TableSource(address, [lake], [*objects])
    listing, files = stored_tables(address, objects, options)
    paths = [each.path for each in files]
    return _noting_others(TableSource(address, files, paths, listing.root), listing)


def _open_lake(name: str, options: ReadOptions) -> Source | None:
    path = Path(name).absolute()
    logs = [*path.glob("_delta_log/*"), *path.glob("metadata/*")]
    if not (lake := path.exists() and open_lake(str(path), logs, options)):
        return None
    return TableSource(name, [lake], [path, *(each for each in path.rglob("*") if each.is_file())])


def _open_url(name: str, options: ReadOptions) -> Source | None:
    if not (url := _URL.fullmatch(name)):
        return None
    if url[1] == "iceberg":
        return TableSource(name, [IcebergTable(name, options)], [])
    if url[1].partition("+")[0] in ("sqlite", "duckdb"):
        return _open_files(url[2].removeprefix("/").partition("?")[0] or ":memory:", options)
    server = Server(name, options)
    return TableSource(server.name, [server], [])


def _open_pipe(name: str, options: ReadOptions) -> Source | None:
    """Input is read more than once, and a pipe can be read only once."""
    if not (name == "-" or Path(name).is_fifo() or Path(name).is_char_device()):
        return None
    folder = tempfile.TemporaryDirectory(prefix="outvote-")
    copy = Path(folder.name, "input")
    with (
        copy.open("wb") as file,
        nullcontext(sys.stdin.buffer) if name == "-" else Path(name).open("rb") as pipe,
    ):
        origin = os.fstat(pipe.fileno())
        shutil.copyfileobj(pipe, file)
    source = TableSource("standard input", [reader_of(copy)(copy, options)], [])
    source.redirected = [origin] if S_ISREG(origin.st_mode) else []
    weakref.finalize(source, folder.cleanup)
    return source


def _open_files(pattern: str, options: ReadOptions) -> Source:
    listing = list_files(pattern)
    pictures = [
        each for each in listing.files if each.suffix.lower() in IMAGE_SUFFIXES and each.is_file()
    ]
    source: Source
    if len(pictures) > sum(format_suffix(each) in READERS for each in listing.files):
        source = ImageSource.of_files(pattern, pictures)
    else:
        if Path(pattern).is_file():
            files = [reader_of(Path(pattern))(Path(pattern), options)]
        elif not (files := _tables(listing, options)):
            raise ValueError(f"{pattern}: it holds no tables and no images")
        paths = [each.path for each in files]
        source = _image_array(files) or TableSource(pattern, files, paths, listing.root)
    return _noting_others(source, listing)


def _noting_others(source: Source, listing: Listing) -> Source:
    if others := [*sorted(set(listing.files) - set(source.paths)), *listing.hidden]:
        names = [each.name for each in others[:_NAMED_FILES]]
        names += ["..."] * (len(others) > _NAMED_FILES)
        source.remarks.append(
            f"passed over {len(others):,} hidden, empty or other file{'s' * (len(others) > 1)}: "
            + ", ".join(names)
        )
    return source


def _tables(listing: Listing, options: ReadOptions) -> list[TableFile]:
    """The files that are named as tables, and any others that have the same columns.

    A name that starts with an underscore may be a manifest's, whatever its ending.
    """
    paths = [each for each in listing.files if each.is_file() and each.stat().st_size]
    files = [reader_of(each)(each, options) for each in paths]
    known = [each for each in files if format_suffix(each.path) in READERS]
    named = {each for each in known if not each.path.name.startswith("_")} or set(known)
    if not named or len(named) == len(files):
        return files
    columns = _columns(next(each for each in files if each in named))
    return [each for each in files if each in named or (columns and _columns(each) == columns)]


def _columns(file: TableFile) -> set[str]:
    with suppress(ValueError), naming(file.path):
        if file.path.suffix.lower() not in IMAGE_SUFFIXES:
            return {name.strip().casefold() for name in file.schema()}
    return set()


def _image_array(files: list[TableFile]) -> ImageSource | None:
    if len(files) > 1 or not isinstance(files[0], ArrayFile):
        return None
    with naming(path := files[0].path):
        X, y = read_arrays(path)
        return None if X.ndim < 3 else ImageSource.of_array(str(path), [path], X, y)


# An input belongs to the first that gives a source. The last takes all.
OPENERS: list[Callable[[str, ReadOptions], Source | None]] = [
    _open_stored,
    _open_url,
    _open_lake,
    _open_pipe,
    _open_files,
]
