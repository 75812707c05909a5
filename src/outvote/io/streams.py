"""Text files, compressed or not, as streams of text."""

import io
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, TextIO

import chardet
from xopen import xopen

from outvote.io.settings import MAX_LINE_CHARACTERS, check_expansion

COMPRESSIONS = (".gz", ".bz2", ".xz", ".zst", ".zip")
_BLOCK = 2**23
_UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
_WESTERN = "cp1252"
# These are too easily taken for one another to be read unasked. They only speak against cp1252.
_REGIONAL = ["cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "iso8859-2"]
_REGIONAL += ["koi8-r", "mac-roman", "cp932", "euc_jis_2004", "gb18030", "cp949"]
_TIE = 0.002  # in chardet's confidence, as for a file whose only sign beyond ASCII is a currency


class _Unpacked(io.RawIOBase):
    """A file's bytes, out of any compression, up to the limit of its expansion."""

    def __init__(self, path: Path) -> None:
        self._path, self._count, self._cleanup = path, 0, ExitStack()
        with _unpacking():
            self._file = self._open(path)

    def _open(self, path: Path) -> Any:
        if path.suffix.lower() != ".zip":
            return self._cleanup.enter_context(xopen(path, "rb", threads=0))
        archive = self._cleanup.enter_context(zipfile.ZipFile(path))
        names = [n for n in archive.namelist() if not n.endswith("/") and "__MACOSX" not in n]
        if len(names) != 1:
            raise ValueError(f"the archive holds {len(names)} files, not one; unpack it first")
        return self._cleanup.enter_context(archive.open(names[0]))

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        with _unpacking():
            count: int = self._file.readinto(buffer)
        self._count += count
        check_expansion(self._path, self._count)
        return count

    def close(self) -> None:
        self._cleanup.close()
        super().close()


@contextmanager
def _unpacking() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # every decompressor has errors of its own
        if isinstance(error, ValueError | MemoryError) or getattr(error, "errno", None):
            raise
        locked = "password required" in str(error)
        fault = "is protected by a password" if locked else f"is damaged or cut short ({error})"
        raise ValueError(f"the archive {fault}") from error


def _byte_blocks(path: Path) -> Iterator[bytes]:
    with io.BufferedReader(_Unpacked(path)) as file:
        while lines := file.read(_BLOCK) + file.readline(_BLOCK):
            yield lines + file.read(-len(lines) % 4)  # whole units of UTF-16 and UTF-32 too


def find_encoding(path: Path) -> str:
    """A Unicode encoding or Windows-1252, by the first block that is more than ASCII.

    Any other text is taken for UTF-8, so that reading it fails and asks for its encoding.
    """
    telling = next((b for b in _byte_blocks(path) if not b.isascii() or b"\0" in b), None)
    if telling is None:
        return "utf-8"
    guesses = chardet.detect_all(
        telling,
        ignore_threshold=True,
        max_bytes=len(telling),
        include_encodings=[*_UNICODE, _WESTERN, *_REGIONAL],
        compat_names=False,
    )
    best = guesses[0]
    if best["encoding"] in _UNICODE:
        return best["encoding"]
    likely = [g["encoding"] for g in guesses if g["confidence"] >= best["confidence"] - _TIE]
    holds_utf8 = not telling.decode(errors="ignore").isascii()  # beside a stray byte
    return _WESTERN if _WESTERN in likely and not holds_utf8 else "utf-8"


@contextmanager
def open_text(path: Path, encoding: str) -> Iterator[TextIO]:
    """Line breaks are left as they are, since they may lie within a cell."""
    with io.BufferedReader(_Unpacked(path), 2**20) as file:
        try:
            yield (stream := io.TextIOWrapper(file, encoding, newline=""))
        except ValueError as error:
            while path.suffix.lower() in COMPRESSIONS and stream.buffer.read(_BLOCK):
                pass  # damage garbles the text long before the checksum tells of it
            if isinstance(error, UnicodeError):
                fault = (
                    f"it is not text in {encoding} throughout; name its --encoding, such as cp1250"
                )
                raise ValueError(fault) from error
            raise


def read_lines(stream: TextIO, at_least: int) -> str:
    """So many characters, and the rest of the line."""
    start, rest = stream.read(at_least), stream.readline(MAX_LINE_CHARACTERS)
    if len(rest) == MAX_LINE_CHARACTERS:
        raise ValueError(f"a line is over the limit of {MAX_LINE_CHARACTERS:,} characters")
    return start + rest


def blocks(stream: TextIO) -> Iterator[str]:
    """Whole lines, some megabytes at a time."""
    return iter(lambda: read_lines(stream, _BLOCK), "")
