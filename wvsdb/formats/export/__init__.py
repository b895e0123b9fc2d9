"""Streamed writers of tables. Each keeps nulls, every digit, and the columns' units, UCDs and descriptions."""

from collections.abc import Callable
from pathlib import Path

from wvsdb.errors import InputError
from wvsdb.formats.export.delimited import write_csv, write_ecsv
from wvsdb.formats.export.fits import write_fits
from wvsdb.formats.export.mrt import write_mrt
from wvsdb.formats.export.parquet import write_parquet
from wvsdb.formats.export.table import Column, OutputTable
from wvsdb.formats.export.votable import write_votable

__all__ = ["SUFFIXES", "WRITERS", "Column", "OutputTable", "format_of"]

WRITERS: dict[str, Callable[[OutputTable, Path], object]] = {
    "fits": write_fits,
    "votable": write_votable,
    "parquet": write_parquet,
    "ecsv": write_ecsv,
    "csv": write_csv,
    "mrt": write_mrt,
}
SUFFIXES = {name: f".{name}" for name in WRITERS} | {"votable": ".vot"}
_BY_SUFFIX = {f".{name}": name for name in WRITERS} | {
    ".fit": "fits",
    ".vot": "votable",
    ".xml": "votable",
    ".parq": "parquet",
}


def format_of(path: Path) -> str:
    """The key in `WRITERS` that a file's name asks for."""
    if (name := _BY_SUFFIX.get(path.suffix.lower())) is None:
        raise InputError(f"{path}: its ending names no format. Use one of {', '.join(SUFFIXES.values())}.")
    return name
