"""What calamine does not tell of a sheet, from the workbook's own XML."""

import re
import zipfile
from collections.abc import Iterator
from html import unescape
from pathlib import Path
from posixpath import join
from xml.etree import ElementTree

from xlsxwriter.utility import xl_cell_to_rowcol, xl_rowcol_to_cell

Place = tuple[int, int]  # a row and a column, from 0
Area = tuple[Place, Place]  # its first and last cells

_FREE_CELLS = 20_000_000  # a sheet that spans more must not be nearly empty
_LEAST_FILLED = 0.05
_CELL = rb'<(?:\w+:)?c\b[^<>]*?\br="([A-Z]+\d+)"[^<>]*(?<!/)>'
_FILLED = re.compile(_CELL + rb"\s*<(?:\w+:)?(?:v|f|is)\b")
_FORMULA = re.compile(
    rb"(%s)\s*<(?:\w+:)?f\b[^<>]*?(?:/>|>([^<]*)</[^<>]*>)\s*(?:<(?:\w+:)?v\b[^<>]*>([^<]*))?"
    % _CELL
)
_EXTENT = re.compile(rb'dimension ref="[A-Z]+\d+:([A-Z]+\d+)"')
_ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


class XlsxSheet:
    """Any other kind of workbook has no XML here, so nothing is found in it."""

    def __init__(self, path: Path, name: str) -> None:
        self._path, self._name = path, name
        self._member, self._uncalculated = _find_member(path, name)

    def check_extent(self) -> None:
        """calamine sets memory aside for every cell up to the farthest filled one."""
        stated = _EXTENT.search(next(self._rows(), b""))
        if stated and _area(xl_cell_to_rowcol(stated[1].decode())) <= _FREE_CELLS:
            return
        count, last = 0, (0, 0)
        for rows in self._rows():
            places = [xl_cell_to_rowcol(each.decode()) for each in _FILLED.findall(rows)]
            down, across = zip(last, *places, strict=True)
            count, last = count + len(places), (max(down), max(across))
        if _area(last) > max(_FREE_CELLS, count / _LEAST_FILLED):
            raise ValueError(
                f"sheet {self._name!r} has stray cells as far as {xl_rowcol_to_cell(*last)}; "
                "clear them, or pick another --sheet"
            )

    def bare_formulas(self) -> dict[Place, str]:
        """The formulas that no spreadsheet has worked out. Their value is missing, or always 0."""
        bare, zeros, calculated = {}, {}, not self._uncalculated
        for rows in (each for each in self._rows() if b"f>" in each or b"<f " in each):
            for tag, cell, formula, value in _FORMULA.findall(rows):
                if not value and b't="str"' not in tag:
                    bare[cell] = formula
                elif value == b"0" and not calculated:
                    zeros[cell] = formula
                else:
                    calculated = True
        return {
            xl_cell_to_rowcol(cell.decode()): "=" + unescape(formula.decode())
            for cell, formula in (bare if calculated else bare | zeros).items()
        }

    def _rows(self) -> Iterator[bytes]:
        """The sheet's XML, in pieces that end between rows."""
        if self._member:
            with zipfile.ZipFile(self._path) as archive, archive.open(self._member) as file:
                rest = b""
                while block := file.read(2**22):
                    rows, end, rest = (rest + block).rpartition(b"row>")
                    yield rows + end


def _area(last: Place) -> int:
    return (last[0] + 1) * (last[1] + 1)


def _find_member(path: Path, name: str) -> tuple[str | None, bool]:
    """Where the sheet lies in the archive, and whether the workbook asks to be calculated."""
    if not zipfile.is_zipfile(path):
        return None, False
    with zipfile.ZipFile(path) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            return None, False
        book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
        links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    sheet = next(each for each in book.iterfind("*/{*}sheet") if each.get("name") == name)
    key = next(value for attribute, value in sheet.items() if attribute.endswith("}id"))
    target = next(each.attrib["Target"] for each in links if each.get("Id") == key)
    return join("xl", target).lstrip("/"), book.find("{*}calcPr[@fullCalcOnLoad='1']") is not None


def ods_merges(path: Path, name: str) -> Iterator[Area]:
    with zipfile.ZipFile(path) as archive:
        if not re.search(rb'-spanned="(?!1")', archive.read("content.xml")):
            return
        sheet, row = None, 0
        for event, node in ElementTree.iterparse(archive.open("content.xml"), ("start", "end")):
            if (event, node.tag) == ("start", f"{_ODS}table"):
                sheet, row = node.get(f"{_ODS}name"), 0
            elif (event, node.tag) == ("end", f"{_ODS}table-row"):
                yield from _spans(node, row) if sheet == name else ()
                row += _count(node, "rows-repeated")
                node.clear()


def _spans(cells: ElementTree.Element, row: int) -> Iterator[Area]:
    column = 0
    for cell in cells:
        height, width = _count(cell, "rows-spanned"), _count(cell, "columns-spanned")
        if height * width > 1:
            yield (row, column), (row + height - 1, column + width - 1)
        column += _count(cell, "columns-repeated")


def _count(node: ElementTree.Element, what: str) -> int:
    return max(1, int(node.get(f"{_ODS}number-{what}", 1)))  # pandas writes 0 for 1
