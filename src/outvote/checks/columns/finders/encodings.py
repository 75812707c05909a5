"""Text that was saved as UTF-8 and read as Windows-1252 somewhere on its way into the file."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import compress

import numpy as np

from outvote.checks.columns.fault import Fault, Found
from outvote.checks.columns.parsed import Parsed

# Each byte as Windows-1252 shows it, or as Latin-1 does, which fills the holes in that.
_BYTES = {chr(byte): byte for byte in range(0x80, 0x100)}
_BYTES |= {
    bytes([byte]).decode("cp1252", "ignore") or chr(byte): byte for byte in range(0x80, 0xA0)
}
_LATER = "[" + "".join(each for each, byte in _BYTES.items() if byte < 0xC0) + "]"
# The letters of European alphabets, and punctuation. Other pairs occur in right text too.
_GARBLED = f"[\xc2-\xc5\xce-\xd1]{_LATER}|\xe2{_LATER}{{2}}"


def find(sample: Parsed) -> Iterator[Fault]:
    for name in sample.having(_GARBLED, "label", "key", "prose"):
        yield Fault("encoding", (name,), partial(_garbled, name))


def _garbled(name: str, table: Parsed) -> Found:
    rows = table.text(name).str.contains(_GARBLED).arg_true().to_numpy().astype(int)
    mended = [re.sub(_GARBLED, _decoded, each) for each in table.text(name)[rows]]
    # Right text with accents elsewhere was not read in the wrong encoding.
    is_whole = [re.sub(_GARBLED, "", each).isascii() for each in table.text(name)[rows]]
    return Found(rows[np.array(is_whole, bool)], [*compress(mended, is_whole)])


def _decoded(found: re.Match[str]) -> str:
    return bytes(_BYTES[each] for each in found[0]).decode()
