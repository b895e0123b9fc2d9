"""A pixel's exposures on disk, from which any patch of cells can be had without reading the rest."""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from wvsdb.errors import WvsdbError
from wvsdb.science.arrays import Ints, Records
from wvsdb.science.lightcurve.exposures import EXPOSURE, MAS_PER_DEG
from wvsdb.science.sky.cells import cells_at

RUN_ROWS = 500_000
_CELL = np.dtype(np.int32)
_ROW = np.dtype(f"V{EXPOSURE.itemsize}")  # numpy copies records one field at a time, and plain bytes at once


@dataclass
class Spool:
    """Runs of rows, each sorted by cell and written after its cell numbers."""

    file: IO[bytes]
    n_rows: int = 0
    _runs: list[tuple[int, int]] = field(default_factory=list)  # offset and rows

    def add(self, chunks: Iterable[Records]) -> None:
        waiting: list[Records] = []
        for chunk in chunks:
            waiting.append(chunk)
            if sum(map(len, waiting)) >= RUN_ROWS:
                self._write(_joined(waiting))
                waiting = []
        self._write(_joined(waiting))

    def count(self, cells: Ints) -> int:
        """The rows in these cells, which are ascending."""
        return sum(int((stops - starts).sum()) for _, starts, stops in self._spans(cells))

    def take(self, cells: Ints) -> Records:
        parts = []
        for rows, starts, stops in self._spans(cells):
            sizes = stops - starts
            parts.append(rows.take(np.arange(sizes.sum()) + (starts - sizes.cumsum() + sizes).repeat(sizes)))
        return _joined(parts)

    def _spans(self, cells: Ints) -> Iterator[tuple[NDArray[np.void], Ints, Ints]]:
        """Each run is mapped anew, so that the pages read leave this process's memory."""
        firsts = cells[np.diff(cells, prepend=-2) > 1].astype(_CELL)
        lasts = cells[np.diff(cells, append=np.iinfo(_CELL).max) > 1].astype(_CELL)
        for offset, size in self._runs:
            run = np.asarray(
                np.memmap(self.file, np.uint8, "r", offset, size * (_CELL.itemsize + _ROW.itemsize))
            )
            numbers, rows = run[: size * _CELL.itemsize].view(_CELL), run[size * _CELL.itemsize :].view(_ROW)
            yield rows, numbers.searchsorted(firsts), numbers.searchsorted(lasts, "right")

    def _write(self, rows: Records) -> None:
        if len(rows) == 0:
            return
        cells = cells_at(rows["ra_mas"] / MAS_PER_DEG, rows["dec_mas"] / MAS_PER_DEG)
        keys = np.sort((cells << 32) + np.arange(len(rows)))
        self._runs.append((self.file.seek(0, 2), len(rows)))
        self.n_rows += len(rows)
        try:
            for array in ((keys >> 32).astype(_CELL), rows.view(_ROW).take(keys & 0xFFFFFFFF)):
                self.file.write(array.data)
            self.file.flush()
        except OSError as error:
            raise WvsdbError(
                f"A pixel needs {_CELL.itemsize + _ROW.itemsize} bytes a row in {tempfile.gettempdir()}: "
                f"{error.strerror}. Free some space, or set TMPDIR to another folder."
            ) from error


@contextmanager
def spooled(chunks: Iterable[Records]) -> Iterator[Spool]:
    """The file has no name, so a killed worker leaves nothing behind."""
    with tempfile.TemporaryFile(prefix="wvsdb-") as file:
        spool = Spool(file)
        spool.add(chunks)
        yield spool


def _joined(parts: list[NDArray[Any]]) -> Records:
    return np.concatenate([np.empty(0, _ROW), *(part.view(_ROW) for part in parts)]).view(EXPOSURE)
