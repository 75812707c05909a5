"""Which source an input stands for."""

import os
import shutil
import sys
import tempfile
import weakref
from collections.abc import Callable
from pathlib import Path
from typing import Any

import polars as pl

from outvote.io.memory import open_memory
from outvote.io.pictures import IMAGE_SUFFIXES, ImageFiles, ImageSource
from outvote.io.settings import ReadOptions
from outvote.io.source import Source, naming
from outvote.io.tables import READERS, TableSource, format_suffix, list_files
from outvote.io.typed import ArrayFile, read_arrays

_SIGNATURES = {
    b"PAR1": ".parquet",
    b"{": ".jsonl",
    b"[{": ".json",
    b"\x93NUMPY": ".npy",
    b"PK\x03\x04": ".xlsx",
}


def open_source(source: Any, options: ReadOptions | None = None) -> Source:
    """A frame, an array, a file, a folder, a glob, or "-" for standard input."""
    options = options or ReadOptions()
    if not isinstance(source, str | os.PathLike):
        return open_memory(source, options)
    return next(filter(None, (opener(os.fspath(source), options) for opener in OPENERS)))


def _open_pipe(name: str, options: ReadOptions) -> Source | None:
    """Input is read more than once, and a pipe can be read only once."""
    if not (name == "-" or Path(name).is_fifo() or Path(name).is_char_device()):
        return None
    folder = tempfile.TemporaryDirectory()
    copy = Path(folder.name, "input")
    with (
        copy.open("wb") as file,
        sys.stdin.buffer if name == "-" else Path(name).open("rb") as pipe,
    ):
        shutil.copyfileobj(pipe, file)
    with copy.open("rb") as file:
        start = file.read(8)
    suffix = next((own for mark, own in _SIGNATURES.items() if start.startswith(mark)), "")
    source = TableSource([copy.rename(copy.with_suffix(suffix))], options, "standard input")
    weakref.finalize(source, folder.cleanup)
    return source


def _open_files(pattern: str, options: ReadOptions) -> Source:
    path, paths = Path(pattern), list_files(pattern)
    pictures = [each for each in paths if each.suffix.lower() in IMAGE_SUFFIXES]
    tables = [
        each for each in paths if format_suffix(each) in READERS and not each.name.startswith("_")
    ]
    if len(pictures) > len(tables):
        names = [str(each.relative_to(path) if path.is_dir() else each) for each in pictures]
        frame = pl.DataFrame({"path": [n.encode(errors="replace").decode() for n in names]})
        source = ImageSource(pattern, pictures, ImageFiles(pictures), frame)
        if others := len(paths) - len(pictures):
            source.remarks.append(
                f"passed over {others:,} files that are not PNG, JPEG, WebP, TIFF or BMP"
            )
        return source
    if not path.is_dir():
        return _image_array(paths) or TableSource(paths, options, pattern)
    if not tables:
        raise ValueError(f"{pattern}: the folder holds no tables and no images")
    return TableSource(tables, options, pattern, root=path)


def _image_array(paths: list[Path]) -> ImageSource | None:
    if len(paths) > 1 or READERS.get(format_suffix(paths[0])) is not ArrayFile:
        return None
    with naming(paths[0]):
        X, y = read_arrays(paths[0])
        return None if X.ndim < 3 else ImageSource.of_array(str(paths[0]), paths, X, y)


# An input belongs to the first that gives a source. The last takes all.
OPENERS: list[Callable[[str, ReadOptions], Source | None]] = [_open_pipe, _open_files]
