"""Text files, compressed or not, as streams of text."""

import io
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, TextIO

import charset_normalizer
from xopen import xopen

from outvote.io.settings import MAX_LINE_CHARACTERS, check_expansion

_BLOCK = 2**23
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "utf_16_le", "utf_16_be", "cp1252"]


@contextmanager
def _open_bytes(path: Path) -> Iterator[IO[bytes]]:
    with ExitStack() as cleanup:
        if path.suffix.lower() != ".zip":
            yield cleanup.enter_context(xopen(path, "rb", threads=0))
            return
        archive = cleanup.enter_context(zipfile.ZipFile(path))
        names = [n for n in archive.namelist() if not n.endswith("/") and "__MACOSX" not in n]
        if len(names) != 1:
            raise ValueError(f"the archive holds {len(names)} files, not one; unpack it first")
        yield cleanup.enter_context(archive.open(names[0]))


def find_encoding(path: Path) -> str:
    with _open_bytes(path) as file:
        head = file.read(_BLOCK)
        while (more := file.read(4)) and more[0] >= 0x80 and len(head) < _BLOCK + 4096:
            head += more  # stop between two characters
    match = charset_normalizer.from_bytes(head, cp_isolation=_ENCODINGS, threshold=0.5).best()
    if match is None:
        raise ValueError("it is not text in UTF-8, UTF-16 or Windows-1252; name its --encoding")
    return "utf_8_sig" if match.bom and match.encoding == "utf_8" else match.encoding


@contextmanager
def open_text(path: Path, encoding: str) -> Iterator[TextIO]:
    try:
        with _open_bytes(path) as file:
            yield io.TextIOWrapper(file, encoding)
    except UnicodeError as error:
        raise ValueError(f"it is not all {encoding} text; name its --encoding") from error


def read_lines(stream: TextIO, at_least: int) -> str:
    """So many characters, and the rest of the line."""
    start, rest = stream.read(at_least), stream.readline(MAX_LINE_CHARACTERS)
    if len(rest) == MAX_LINE_CHARACTERS:
        raise ValueError(f"a line is over the limit of {MAX_LINE_CHARACTERS:,} characters")
    return start + rest


def blocks(path: Path, stream: TextIO) -> Iterator[str]:
    """Whole lines, some megabytes at a time."""
    unpacked = 0
    while block := read_lines(stream, _BLOCK):
        check_expansion(path, unpacked := unpacked + len(block))
        yield block
