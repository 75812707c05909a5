"""Every table of a database, a workbook, a folder or a dict."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from outvote.io.databases import Database, ForeignKey
from outvote.io.files import TableFile
from outvote.io.folders import TABLE_LOGS, list_entries
from outvote.io.formats import READERS, format_suffix
from outvote.io.opening import open_source
from outvote.io.settings import ReadOptions
from outvote.io.source import Source, naming
from outvote.io.stored import underlying
from outvote.io.tables import TableSource
from outvote.io.workbooks import Workbook

_ONE_TABLE = "it is one table; give a database, a workbook, a local folder of tables or a dict"


class Catalog(NamedTuple):
    name: str
    tables: dict[str, Source]
    keys: list[ForeignKey]  # that it declares
    unreadable: dict[str, str]  # tables, each with the cause


def open_catalog(source: Any, options: ReadOptions) -> Catalog:
    """Each table's source has its name. A database's are all copied now, in one transaction."""
    if isinstance(source, Mapping):
        return _of_entries("the tables", {str(k): v for k, v in source.items()}, options)
    if isinstance(source, str | os.PathLike) and Path(source).is_dir():
        if any(any(Path(source).glob(log)) for log in TABLE_LOGS.values()):
            raise ValueError(f"{source}: {_ONE_TABLE}")
        return _of_entries(os.fspath(source), _named_entries(Path(source)), options)
    whole = open_source(source, options)
    file, *others = getattr(whole, "files", [None])
    files: Mapping[str, TableFile]
    with naming(whole.name):
        file = file and underlying(file)
        if isinstance(file, Database) and not others:
            files, keys, unreadable = file.tables()
        elif isinstance(file, Workbook) and not others:
            sheets = file.visible_sheets()
            files = {name: Workbook(file.path, options._replace(sheet=name)) for name in sheets}
            keys, unreadable = [], {}
        else:
            raise ValueError(_ONE_TABLE)
    tables = {name: TableSource(name, [each], whole.paths) for name, each in files.items()}
    for each in tables.values():
        each.origin = whole
    return Catalog(whole.name, {**tables}, keys, unreadable)


def _named_entries(folder: Path) -> dict[str, Path]:
    """Its folders and its files of tables, without their endings unless two would be alike."""
    paths = [e for e in list_entries(folder) if e.is_dir() or format_suffix(e) in READERS]
    stems = [each.name if each.is_dir() else each.name.partition(".")[0] for each in paths]
    pairs = zip(stems, paths, strict=True)
    return {stem if stems.count(stem) == 1 else path.name: path for stem, path in pairs}


def _of_entries(name: str, entries: Mapping[str, Any], options: ReadOptions) -> Catalog:
    catalog = Catalog(name, {}, [], {})
    for table, entry in entries.items():
        try:
            catalog.tables[table] = open_source(entry, options)
            catalog.tables[table].name = table
        except ValueError as error:
            catalog.unreadable[table] = str(error)
    return catalog
