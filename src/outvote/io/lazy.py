"""Frames that are not yet computed: polars' LazyFrame, and Dask's DataFrame."""

from pathlib import Path
from typing import Any

import polars as pl

from outvote.io.settings import ReadOptions
from outvote.io.spooled import Spooled, spool_frames
from outvote.table.frames import to_frame


class LazyTable(Spooled):
    """It is computed once, a part at a time, since a join or a sample may not repeat its order."""

    def __init__(self, frame: Any) -> None:
        super().__init__(Path(), ReadOptions())
        self._frame = frame

    def _spool(self, folder: Path) -> list[Path]:
        if isinstance(self._frame, pl.LazyFrame):
            self._frame.sink_parquet(path := folder / "rows.parquet", engine="streaming")
            return [path]
        return spool_frames(folder, (to_frame(each) for each in self._frame.partitions))
