"""Tables with one row a star: the `--sources` of an ingest, and lists of positions."""

import functools
import math
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from wvsdb.formats.table import Chunk, Table, open_table, roles
from wvsdb.formats.table.positions import PositionColumns, find_position, require_position
from wvsdb.science.arrays import Floats
from wvsdb.science.sky import matches_within, separation_arcsec

MAX_ROWS = 20_000_000
MATCH_ARCSEC = 3.0
_SAME_POSITION_ARCSEC = 1.0


@dataclass(frozen=True, slots=True)
class Source:
    object_id: str
    name: str | None
    ra: float | None  # degrees
    dec: float | None


@dataclass(frozen=True, slots=True)
class PositionList:
    ids: list[str]  # the file's id or name; the row number, from 1, where it has none
    ra: Floats  # degrees; NaN where a row gives no position
    dec: Floats

    def __len__(self) -> int:
        return len(self.ids)


@dataclass(frozen=True)
class SourceTable:
    path: Path
    id_key: str  # what the id column is called, so that photometry may call it the same
    by_id: dict[str, Source]

    def __len__(self) -> int:
        return len(self.by_id)

    def get(self, object_id: str) -> Source | None:
        """The source with this id or, failing that, the only one whose id or name is spelled like it."""
        return self.by_id.get(object_id) or self._by_loose_name.get(_loose(object_id))

    def match(self, positions: Sequence[tuple[float, float] | None]) -> list[Source | None]:
        """Pair positions and sources within `MATCH_ARCSEC` one to one, nearest first."""
        sources, ras, decs = self._by_dec
        ra, dec = np.array([position or (np.nan, np.nan) for position in positions]).T
        # Only this strip, or each of a folder's small files would pay for the whole table.
        low, high = decs.searchsorted(
            [np.nanmin(dec) - MATCH_ARCSEC / 3600, np.nanmax(dec) + MATCH_ARCSEC / 3600]
        )
        stars, rows = matches_within(ra, dec, ras[low:high], decs[low:high], MATCH_ARCSEC)
        rows += low
        found: list[Source | None] = [None] * len(positions)
        taken = set()
        for pair in separation_arcsec(ra[stars], dec[stars], ras[rows], decs[rows]).argsort():
            if found[stars[pair]] is None and rows[pair] not in taken:
                found[stars[pair]] = sources[rows[pair]]
                taken.add(rows[pair])
        return found

    @functools.cached_property
    def _by_loose_name(self) -> dict[str, Source | None]:
        found: dict[str, Source | None] = {}
        for source in self.by_id.values():
            for spelling in {_loose(source.object_id), _loose(source.name or source.object_id)}:
                found[spelling] = None if spelling in found else source
        return found

    @functools.cached_property
    def _by_dec(self) -> tuple[list[Source], Floats, Floats]:
        sources = sorted((s for s in self.by_id.values() if s.dec is not None), key=lambda s: s.dec or 0.0)
        return sources, np.array([s.ra for s in sources], float), np.array([s.dec for s in sources], float)


def read_sources(path: str | os.PathLike[str]) -> SourceTable:
    """Read an id column and, where the table has them, names and positions."""
    table = open_table(path)
    id_column, name_column = table.find(*roles.ID_OR_NAME), table.find(*roles.NAME)
    if id_column is None:
        raise table.lacks("id", "object_id, id or name")
    position = require_position(table) if table.has(*roles.RA, *roles.DEC) else find_position(table)
    if position is None and name_column in (None, id_column):
        raise table.lacks("position or name", "ra and one dec, or name")

    by_id: dict[str, Source] = {}
    for chunk in table.chunks([id_column, name_column, *(position or ())]):
        refuse_too_many(table, chunk)
        names = (
            chunk.names(name_column) if name_column and name_column != id_column else [None] * chunk.n_rows
        )
        rows = zip(chunk.ids(id_column), names, *optional_positions(chunk, position), strict=True)
        for row, (object_id, name, ra, dec) in enumerate(rows):
            if object_id is None:
                raise chunk.error(row, id_column, "the id is missing. Give one, or remove the row.")
            source = Source(object_id, name, ra, dec)
            earlier = by_id.setdefault(object_id, source)
            if earlier is not source and not _same_place(earlier, source):
                raise chunk.error(
                    row, id_column, f"the id {object_id} is listed earlier at another position."
                )
    return SourceTable(table.path, id_column.key, by_id)


def read_positions(path: str | os.PathLike[str]) -> PositionList:
    """Read a list of targets. One with no header is RA and Dec, after an id if it has three columns."""
    table = open_table(path)
    if not table.has_header and len(table.columns) in (2, 3):
        position = PositionColumns(*table.columns[-2:])
        id_column = table.columns[0] if len(table.columns) == 3 else None
    else:
        position, id_column = require_position(table), table.find(*roles.ID_OR_NAME)

    ids: list[str] = []
    degrees = [np.empty((2, 0))]
    for chunk in table.chunks([id_column, *position]):
        refuse_too_many(table, chunk)
        if id_column and not table.has_header and _has_decimals(chunk.first_text(id_column)):
            raise table.lacks("right ascension", "ra, ra_deg or RAJ2000")
        given = chunk.ids(id_column)
        ids += [text or str(number) for number, text in enumerate(given, chunk.n_before + 1)]
        degrees.append(np.stack(position.checked_degrees(chunk)))
    ra, dec = np.concatenate(degrees, axis=1)
    return PositionList(ids, ra, dec)


def optional_positions(chunk: Chunk, position: PositionColumns | None) -> list[list[float | None]]:
    """A list of RA and one of Dec, with None where a row has no position."""
    if position is None:
        return [[None] * chunk.n_rows] * 2
    return [optional_numbers(angles) for angles in position.checked_degrees(chunk)]


def optional_numbers(numbers: Floats) -> list[float | None]:
    return [number if math.isfinite(number) else None for number in numbers.tolist()]


def refuse_too_many(table: Table, chunk: Chunk) -> None:
    if chunk.n_before + chunk.n_rows > MAX_ROWS:
        raise table.error(f"it lists more than {MAX_ROWS:,} stars. Split it into several files.")


def _has_decimals(text: str) -> bool:
    return bool(re.fullmatch(r"[-+]?[\d:]+[.,]\d+|\d+:\d+:\d+", text))


def _loose(name: str) -> str:
    """Spreadsheets drop leading zeros, and file names have underscores for spaces."""
    return name.lstrip("0") if name.isdigit() else " ".join(name.casefold().replace("_", " ").split())


def _same_place(one: Source, other: Source) -> bool:
    if one.ra is None or one.dec is None or other.ra is None or other.dec is None:
        return one.ra is other.ra
    return bool(separation_arcsec(one.ra, one.dec, other.ra, other.dec) <= _SAME_POSITION_ARCSEC)
