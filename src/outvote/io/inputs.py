"""What a path on the command line stands for: a table, or images."""

import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import polars as pl
from PIL import Image

from outvote.features.images import ImageArray, Images, conform
from outvote.io.folders import IMAGE_SUFFIXES, ImageFiles, open_image
from outvote.io.options import ReadOptions
from outvote.io.source import READERS, TableSource, format_suffix, list_files, naming
from outvote.io.typed import ArrayFile, read_arrays

_SIGNATURES = {
    b"PAR1": ".parquet",
    b"{": ".jsonl",
    b"[{": ".json",
    b"\x93NUMPY": ".npy",
    b"PK\x03\x04": ".xlsx",
}


@dataclass
class ImageSource:
    name: str
    paths: list[Path]
    images: Images
    frame: pl.DataFrame  # a row for each image: its path or number, and any label
    notes: list[str] = field(default_factory=list)

    def thumbnail(self, index: int, side: int) -> Image.Image:
        if isinstance(self.images, ImageArray):
            return Image.fromarray(next(self.images.subset([index]).batches((side, side, 3)))[0])
        image = open_image(self.paths[index], side)[0]
        shrink = side / max(image.size)
        width, height = (max(1, round(length * shrink)) for length in image.size)
        return Image.fromarray(conform(image, (height, width, 3)))


@contextmanager
def open_input(
    pattern: str | Path, options: ReadOptions | None = None, n_jobs: int | None = None
) -> Iterator[TableSource | ImageSource]:
    """A file, a folder, a glob, or "-" for standard input."""
    options, path = options or ReadOptions(), Path(pattern)
    if str(pattern) == "-" or path.is_fifo() or path.is_char_device():
        with tempfile.TemporaryDirectory() as folder:
            yield TableSource([_spooled(path, Path(folder))], options, "standard input")
        return
    paths = list_files(pattern)
    pictures = [each for each in paths if each.suffix.lower() in IMAGE_SUFFIXES]
    tables = [
        each for each in paths if format_suffix(each) in READERS and not each.name.startswith("_")
    ]
    if len(pictures) > len(tables):
        names = [str(each.relative_to(path) if path.is_dir() else each) for each in pictures]
        frame = pl.DataFrame({"path": [n.encode(errors="replace").decode() for n in names]})
        source = ImageSource(str(pattern), pictures, ImageFiles(pictures, n_jobs), frame)
        if others := len(paths) - len(pictures):
            source.notes.append(
                f"passed over {others:,} files that are not PNG, JPEG, WebP, TIFF or BMP"
            )
        yield source
    elif path.is_dir():
        if not tables:
            raise ValueError(f"{pattern}: the folder holds no tables and no images")
        yield TableSource(tables, options, str(pattern), root=path)
    else:
        yield _image_array(paths) or TableSource(paths, options, str(pattern))


def _spooled(pipe: Path, folder: Path) -> Path:
    """Input is read more than once, and a pipe can be read only once."""
    copy = folder / "input"
    with (
        copy.open("wb") as file,
        sys.stdin.buffer if str(pipe) == "-" else pipe.open("rb") as stream,
    ):
        shutil.copyfileobj(stream, file)
    with copy.open("rb") as file:
        start = file.read(8)
    return copy.rename(
        copy.with_suffix(next((s for b, s in _SIGNATURES.items() if start.startswith(b)), ""))
    )


def _image_array(paths: list[Path]) -> ImageSource | None:
    if len(paths) > 1 or READERS.get(format_suffix(paths[0])) is not ArrayFile:
        return None
    with naming(paths[0]):
        X, y = read_arrays(paths[0])
        if X.ndim < 3:
            return None
        frame = pl.DataFrame({"image": np.arange(1, len(X) + 1)} | ({} if y is None else {"y": y}))
        return ImageSource(str(paths[0]), paths, ImageArray(X), frame)
