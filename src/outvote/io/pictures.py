"""Images as a source: files that are decoded a batch at a time, or an array."""

import threading
import warnings
import weakref
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl
from PIL import Image, ImageOps, ImageSequence

from outvote.core.parallel import parallel_map
from outvote.core.seeds import Seed
from outvote.images.collections import (
    EXAMINED,
    ImageArray,
    Images,
    Levels,
    Shape,
    conform,
    find_levels,
    pixel_kind,
    to_bytes,
)
from outvote.io.source import Sample, Source
from outvote.table.spelling import Spelling
from outvote.table.table import Table

IMAGE_SUFFIXES = {".png", ".jpg", ".jpeg", ".webp", ".tif", ".tiff", ".bmp"}
MAX_PIXELS = 120_000_000
_FORMATS = ["PNG", "JPEG", "WEBP", "TIFF", "BMP"]
_BATCH, _PER_TASK, _EXAMINED_SIDE = 256, 16, 256
_SUBFILE_TYPE = 254  # the TIFF tag whose lowest bit marks a preview


class Picture(NamedTuple):
    path: Path
    page: int | None = None  # in a TIFF of several


def list_pictures(paths: list[Path]) -> list[Picture]:
    return [Picture(path, page) for path in paths for page in _pages(path)]


def _pages(path: Path) -> Sequence[int | None]:
    """Previews of other pages are left out."""
    if path.suffix.lower() not in (".tif", ".tiff"):
        return [None]
    pages: list[int] = []
    try:
        with Image.open(path, formats=["TIFF"]) as file:
            for number, page in enumerate(ImageSequence.Iterator(file)):
                pages += [] if page.tag_v2.get(_SUBFILE_TYPE, 0) & 1 else [number]  # type: ignore[attr-defined]
    except Exception:  # reading the page that failed will say why
        pages.append(pages[-1] + 1 if pages else 0)
    return [None] if pages in ([], [0]) else pages


def _upright(file: Image.Image, side: int) -> tuple[Image.Image, tuple[int, int]]:
    """The image, decoded to no less than `side`; and its true size."""
    if (size := file.size)[0] * size[1] > MAX_PIXELS:
        raise Image.DecompressionBombError
    file.draft(None, (side, side))
    return ImageOps.exif_transpose(file), size


def _deep_pixels(image: Image.Image) -> np.ndarray | None:
    """Of an image with over 8 bits, which Pillow's own conversion would clip at 255."""
    return np.nan_to_num(np.asarray(image)) if image.mode.startswith(("I", "F")) else None


class _Stack:
    """The TIFF whose pages are being read. Opening it for each would walk all earlier ones."""

    def __init__(self) -> None:
        self._lock, self._open = threading.Lock(), ExitStack()
        self._path: Path | None = None
        weakref.finalize(self, self._open.close)

    def read(self, path: Path, page: int, side: int) -> tuple[Image.Image, tuple[int, int]]:
        with self._lock:
            if path != self._path:
                self._open.close()
                self._path = None
                self._file = self._open.enter_context(Image.open(path, formats=["TIFF"]))
                self._path = path
            self._file.seek(page)
            return _upright(self._file, side)


class ImageFiles(Images):
    """`batches` passes over files that cannot be read, and leaves their causes in `problems`."""

    def __init__(self, paths: list[Path]) -> None:
        warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)
        self.pictures, self.problems, self._stack = list_pictures(paths), {}, _Stack()
        self._trained: dict[str, Levels] = {}

    def __len__(self) -> int:
        return len(self.pictures)

    @property
    def levels(self) -> Levels | None:  # type: ignore[override]
        return next(iter(self._levels.values()), None)

    @cached_property
    def _levels(self) -> dict[str, Levels]:
        """For each deep type of pixel, the commonest first."""
        examples = defaultdict(list)
        for image, _ in self._examined():
            if (pixels := _deep_pixels(image)) is not None:
                step = 1 + max(pixels.shape) // _EXAMINED_SIDE
                examples[pixel_kind(pixels)].append(pixels[::step, ::step].copy())
        groups = sorted(examples.values(), key=len, reverse=True)
        return {levels[0]: levels for levels in map(find_levels, groups)}

    def at_levels(self, levels: Levels) -> "ImageFiles":
        self._trained = {levels[0]: levels}
        return self

    def typical_shape(self) -> Shape:
        shapes = []
        for image, (width, height) in self._examined():
            pixels = conform(self._in_bytes(image), (16, 16, 3))
            shapes.append((height, width, 3 if (pixels != pixels[..., :1]).any() else 1))
        if not shapes:
            index, cause = next(iter(self.problems.items()))
            path = self.pictures[index].path
            raise ValueError(f"none of the images could be read; {path} is {cause}")
        height, width, channels = np.sort(shapes, axis=0)[len(shapes) // 2].tolist()
        return height, width, channels

    def batches(self, shape: Shape) -> Iterator[np.ndarray]:
        def decode(start: int) -> list[np.ndarray]:
            indices = range(start, min(start + _PER_TASK, len(self)))
            opened = (self._open(index, 2 * max(shape[:2])) for index in indices)
            return [conform(self._in_bytes(each[0]), shape) for each in opened if each]

        for start in range(0, len(self), _BATCH):
            starts = range(start, min(start + _BATCH, len(self)), _PER_TASK)
            if images := [each for some in parallel_map(decode, starts, None) for each in some]:
                yield np.stack(images)

    def thumbnail(self, index: int, side: int) -> Image.Image:
        image = self._in_bytes(self._read(index, side)[0])
        shrink = side / max(image.size)
        width, height = (max(1, round(length * shrink)) for length in image.size)
        return Image.fromarray(conform(image, (height, width, 3)))

    def _examined(self) -> Iterator[tuple[Image.Image, tuple[int, int]]]:
        indices = range(0, len(self), 1 + len(self) // EXAMINED)
        return filter(None, (self._open(index, 64) for index in indices))

    def _in_bytes(self, image: Image.Image) -> Image.Image:
        if (pixels := _deep_pixels(image)) is None:
            return image
        kind = pixel_kind(pixels)
        levels = self._trained.get(kind) or self._levels.get(kind) or find_levels([pixels])
        return Image.fromarray(to_bytes(pixels, levels))

    def _read(self, index: int, side: int) -> tuple[Image.Image, tuple[int, int]]:
        path, page = self.pictures[index]
        if page is not None:
            return self._stack.read(path, page, side)
        with Image.open(path, formats=_FORMATS) as file:
            return _upright(file, side)

    def _open(self, index: int, side: int) -> tuple[Image.Image, tuple[int, int]] | None:
        try:
            return self._read(index, side)
        except Image.DecompressionBombError:
            self.problems[index] = f"too large: over {MAX_PIXELS:,} pixels"
        except Image.UnidentifiedImageError:
            self.problems[index] = "unreadable: not a PNG, JPEG, WebP, TIFF or BMP image"
        except Exception as error:  # Pillow's decoders raise many kinds
            self.problems[index] = f"unreadable: {getattr(error, 'strerror', None) or error}"
        return None


class ImageSource(Source):
    """Its table has a row for each image: a path or a number, and any label."""

    noun = "image"

    def __init__(self, name: str, paths: list[Path], images: Images, frame: pl.DataFrame) -> None:
        super().__init__(name, paths)
        self._images, self._frame = images, frame
        self.naming_columns = [name for name in ("path", "page") if name in frame.columns]

    @classmethod
    def of_files(cls, name: str, paths: list[Path]) -> Self:
        images, folder = ImageFiles(paths), Path(name)
        paths = [each.path for each in images.pictures]
        shown = [str(each.relative_to(folder) if folder.is_dir() else each) for each in paths]
        frame = pl.DataFrame({"path": [each.encode(errors="replace").decode() for each in shown]})
        pages = pl.Series("page", [each.page for each in images.pictures], pl.Int64)
        if pages.count():
            frame = frame.with_columns(pages.fill_null(0) + 1)
        return cls(name, paths, images, frame)

    @classmethod
    def of_array(cls, name: str, paths: list[Path], X: Any, y: Any = None) -> Self:
        frame = pl.DataFrame({"image": np.arange(1, len(X) + 1)} | ({} if y is None else {"y": y}))
        return cls(name, paths, ImageArray(X), frame)

    @property
    def problems(self) -> dict[int, str]:
        return dict(sorted(self._images.problems.items()))

    def parts(self) -> Iterator[pl.DataFrame]:
        yield self._frame

    def sample(self, seed: Seed, spelling: Spelling | None) -> Sample:
        return Sample(Table(self._frame), self._images, len(self._frame))

    def thumbnail(self, row: int, side: int) -> Image.Image:
        return self._images.thumbnail(row, side)
