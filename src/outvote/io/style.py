"""What a writer needs to know so that its file matches the input."""

from collections.abc import Mapping, Set
from types import MappingProxyType
from typing import NamedTuple

from outvote.table.spelling import Spelling


class Style(NamedTuple):
    separator: str = ","
    bom: bool = False  # without it, Excel takes UTF-8 for a Windows code page
    untyped: Set[str] = frozenset()  # the columns whose text may stand for numbers or dates
    kinds: Mapping[str, str] = MappingProxyType({})  # what the scan took each column for
    spelling: Spelling = Spelling()
    marks: Mapping[tuple[int, str], str] = MappingProxyType({})  # reasons, by row and column
