"""The first table of a FITS file."""

import contextlib
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from wvsdb.errors import InputError
from wvsdb.formats.table import arrow
from wvsdb.formats.table.arrow import Array
from wvsdb.formats.table.model import CHUNK_ROWS, Column, Table, columns_named
from wvsdb.formats.table.streams import damaged, unpacked


def open_fits(path: Path) -> Table:
    with unpacked(path) as plain, _first_table(path, plain) as hdu:
        names = [str(column.name) for column in hdu.columns]
        units = [str(column.unit or "") for column in hdu.columns]
        n_rows = int(hdu.header["NAXIS2"])

    def read(columns: list[Column]) -> Iterator[list[Array]]:
        with unpacked(path) as plain:
            for start in range(0, n_rows, CHUNK_ROWS):
                # Mapped anew for each chunk, so that the pages already read leave memory.
                with _first_table(path, plain) as hdu:
                    rows = hdu.data[start : start + CHUNK_ROWS]
                    arrays = [
                        _column(path, c, np.array(rows.field(c.index)), hdu.columns[c.index]) for c in columns
                    ]
                yield arrays

    return Table(path, columns_named(names, units), read)


@contextlib.contextmanager
def strictly_through_astropy(path: Path) -> Iterator[None]:
    """Refuse the file if astropy fails on it, which it does with exceptions of many kinds."""
    with warnings.catch_warnings():
        warnings.simplefilter(
            "ignore"
        )  # about departures from the standard, which archives' files are full of
        try:
            yield
        except (InputError, MemoryError):
            raise
        except Exception as error:
            raise damaged(path, error) from error


def to_arrow(path: Path, column: Column, cells: Any, missing: Any) -> Array:
    """One of astropy's columns."""
    if cells.ndim > 1 or (cells.dtype.kind == "O" and any(isinstance(cell, np.ndarray) for cell in cells)):
        raise InputError(f"{path}, column {column.name!r}: a cell holds several values. Give one a cell.")
    if cells.dtype.kind in "iuf":
        return arrow.from_numpy(cells, missing)
    texts = [
        cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell) for cell in cells.tolist()
    ]
    return arrow.with_nulls(arrow.from_texts(texts), missing)


def _column(path: Path, column: Column, cells: Any, description: Any) -> Array:
    missing = np.zeros(len(cells), bool)
    if isinstance(description.null, int) and cells.ndim == 1:
        missing = cells == description.null * (description.bscale or 1) + (description.bzero or 0)
    return to_arrow(path, column, cells, missing)


@contextlib.contextmanager
def _first_table(path: Path, plain: Path) -> Iterator[Any]:
    from astropy.io import fits

    with (
        strictly_through_astropy(path),
        plain.open("rb") as stream,
        fits.open(stream, character_as_bytes=True) as hdus,
    ):
        hdu = next((hdu for hdu in hdus if isinstance(hdu, fits.BinTableHDU | fits.TableHDU)), None)
        if hdu is None:
            raise InputError(f"{path}: this FITS file holds no table. It is an image, or is truncated.")
        if hdu.fileinfo()["datLoc"] + hdu.size > plain.stat().st_size:
            raise damaged(path, "the FITS table ends early")
        yield hdu
