"""Positions in degrees or sexagesimal form."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from wvsdb.errors import InputError
from wvsdb.formats.table import roles
from wvsdb.formats.table.model import Chunk, Column, Table
from wvsdb.science.arrays import Floats, Mask

_MINUTES = "m'\N{PRIME}\N{RIGHT SINGLE QUOTATION MARK}"
_SECONDS = "s\"'\N{DOUBLE PRIME}\N{RIGHT DOUBLE QUOTATION MARK}"
_SEXAGESIMAL = re.compile(
    rf"(?i)([-+]?) ?([0-9]{{1,3}}) ?([hd°: ]) *([0-9]{{1,2}}(?:\.[0-9]*)?)"
    rf"(?: ?[{_MINUTES}: ] *([0-9]{{1,2}}(?:\.[0-9]*)?) ?[{_SECONDS}]*| ?[{_MINUTES}])?"
)
_DECIMAL = re.compile(r"([-+]?(?:[0-9]+(?:\.[0-9]+)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?) ?(?:°|d|deg)?")
_MINUS_SIGNS = ("-", "\N{MINUS SIGN}", "\N{EN DASH}")
_IN_RADIANS = ("rarad", "decrad", "derad", "declrad")
_HOURS = ("h", "hr", "hrs", "hour", "hours", "hourangle")
# A spreadsheet saves 12:30:00 as the fraction of a day.
_NOT_DECIMAL_DEGREES = ("mas", "arcsec", "arcmin", "h:m:s", "hms", "hh:mm:ss", "d:m:s", "dms", "dd:mm:ss")


@dataclass(frozen=True, slots=True)
class PositionColumns:
    ra: Column
    dec: Column  # the same column, where one holds both

    def __iter__(self) -> Iterator[Column]:
        return iter((self.ra, self.dec))

    def degrees(self, chunk: Chunk) -> tuple[Floats, Floats]:
        """RA and Dec as written, in degrees, NaN where missing. See `is_impossible`."""
        if self.ra != self.dec:
            return _angles(chunk, self.ra, is_ra=True), _angles(chunk, self.dec, is_ra=False)
        halves = [_halves(text) for text in chunk.texts(self.ra)]
        ra, dec = (_parsed(chunk, self.ra, [pair[k] for pair in halves], is_ra=k == 0) for k in (0, 1))
        return ra, dec

    def checked_degrees(self, chunk: Chunk) -> tuple[Floats, Floats]:
        """The same with RA in [0, 360), refusing a position that is off the sky or half given."""
        ra, dec = self.degrees(chunk)
        if (bad := is_impossible(ra, dec) | (np.isnan(ra) != np.isnan(dec))).any():
            row = int(np.argmax(bad))
            message = (
                f"RA {ra[row]:g}, Dec {dec[row]:g} is not a position. Give both, in degrees or h:m:s d:m:s."
            )
            raise chunk.error(row, self.dec if abs(ra[row]) <= 360 else self.ra, message)
        return ra % 360, dec


@dataclass(frozen=True, slots=True)
class _SplitPosition(PositionColumns):
    """CDS's RAh RAm RAs DE- DEd DEm DEs. `ra` holds the hours, and `dec` the degrees."""

    ra_parts: tuple[Column, ...]
    dec_parts: tuple[Column, ...]
    sign: Column | None

    def __iter__(self) -> Iterator[Column]:
        return filter(None, (*self.ra_parts, *self.dec_parts, self.sign))

    def degrees(self, chunk: Chunk) -> tuple[Floats, Floats]:
        hours, degrees = _joined(chunk, self.ra_parts), _joined(chunk, self.dec_parts)
        if (bad := np.signbit(hours) & ~np.isnan(hours) | (hours > 24)).any():
            raise chunk.error(int(bad.argmax()), self.ra, "hours of RA run from 0 to 23.")
        if self.sign:
            return 15 * hours, np.where(_is_minus(chunk, self.sign), -np.abs(degrees), degrees)
        # Spreadsheets and columns of integers turn -00 into 0.
        for row in np.flatnonzero((degrees > 0) & (degrees < 1)).tolist():
            if chunk.text(self.dec, numeric=True)[row].as_py() in ("0", "0.0"):
                message = "0 may have lost a minus sign. Write +00 or -00, or add a column DE- of signs."
                raise chunk.error(row, self.dec, message)
        return 15 * hours, degrees


def find_position(table: Table) -> PositionColumns | None:
    ra_parts, dec_parts = (
        tuple(filter(None, (table.find(*role) for role in parts)))
        for parts in (roles.RA_PARTS, roles.DEC_PARTS)
    )
    ra, dec = table.find(*roles.RA), table.find(*roles.DEC)
    if dec and dec_parts and dec.name.endswith(("-", "_")):  # the sign, DE-
        dec = table.find(*(key for key in roles.DEC if key != dec.key))
    if ra and dec:
        if "1950" in ra.unit:
            raise table.error(f"column {ra.name!r} is for B1950. Convert the positions to J2000.")
        return PositionColumns(ra, dec)
    if len(ra_parts) == len(dec_parts) == 3:
        return _SplitPosition(ra_parts[0], dec_parts[0], ra_parts, dec_parts, table.find(*roles.DEC_SIGN))
    both = table.find(*roles.COORDINATES)
    return PositionColumns(both, both) if both else None


def require_position(table: Table) -> PositionColumns:
    if position := find_position(table):
        return position
    if table.has(*roles.RA_PARTS[0]):
        raise table.error("a position in parts needs all of RAh, RAm, RAs, DEd, DEm and DEs. Add the others.")
    if table.has(*roles.RA):
        raise table.lacks("declination", "dec, dec_deg or DEJ2000")
    raise table.lacks("right ascension", "ra, ra_deg or RAJ2000")


def is_impossible(ra_deg: Floats, dec_deg: Floats) -> Mask:
    return (ra_deg < -180) | (ra_deg > 360) | (np.abs(dec_deg) > 90)


def parse_angle(text: str, *, is_ra: bool) -> float:
    """Degrees from decimal degrees or sexagesimal text, in hours if it is an RA. Raises `ValueError`."""
    plain = " ".join(
        text.replace("\N{MINUS SIGN}", "-").replace("\N{EN DASH}", "-").replace(",", ".").split()
    )
    if decimal := _DECIMAL.fullmatch(plain):
        return float(decimal[1])
    parts = _SEXAGESIMAL.fullmatch(plain)
    if not parts:
        raise ValueError(text)
    sign, whole, mark, minutes, seconds = parts.groups("0")
    in_hours = is_ra and mark.lower() not in "d°"
    # 60 itself is what rounding 59.97 leaves in catalogues.
    if float(minutes) > 60 or float(seconds) > 60 or (in_hours and int(whole) > 23):
        raise ValueError(text)
    degrees = (int(whole) + float(minutes) / 60 + float(seconds) / 3600) * (15 if in_hours else 1)
    return -degrees if sign == "-" else degrees


def _angles(chunk: Chunk, column: Column, *, is_ra: bool) -> Floats:
    try:
        numbers = chunk.numbers(column)
    except InputError:
        return _parsed(chunk, column, chunk.text(column, numeric=True).to_pylist(), is_ra=is_ra)
    if column.unit in _NOT_DECIMAL_DEGREES and np.isfinite(numbers).any():
        row = int(np.argmax(np.isfinite(numbers)))
        message = f"{numbers[row]:g} is given in {column.unit!r}. Write degrees, under a name such as ra_deg."
        raise chunk.error(row, column, message)
    if is_ra and (column.unit in _HOURS or column.key.endswith("hours")):
        return numbers * 15
    return np.degrees(numbers) if column.unit.startswith("rad") or column.key in _IN_RADIANS else numbers


def _parsed(chunk: Chunk, column: Column, texts: list[str | None], *, is_ra: bool) -> Floats:
    degrees = []
    for row, text in enumerate(texts):
        try:
            degrees.append(math.nan if text is None else parse_angle(text, is_ra=is_ra))
        except ValueError:
            example = "187.5 or 12:30:00.0" if is_ra else "-45.5 or -45:30:00"
            raise chunk.error(row, column, f"{str(text)[:60]!r} is not an angle. Write {example}.") from None
    return np.array(degrees)


def _joined(chunk: Chunk, columns: tuple[Column, ...]) -> Floats:
    """Hours or degrees, minutes and seconds as one number, with the sign of the first."""
    whole, minutes, seconds = parts = np.array([chunk.numbers(column) for column in columns])
    bad = np.isnan(parts) & ~np.isnan(parts).all(axis=0)
    bad[0] |= np.isinf(whole) | (whole > np.floor(whole))
    bad[1:] |= (parts[1:] < 0) | (parts[1:] > 60)
    if bad.any():
        row, part = np.argwhere(bad.T)[0].tolist()
        message = "the part is missing or out of range. Give a whole number, then two from 0 to 60."
        raise chunk.error(row, columns[part], message)
    joined: Floats = np.copysign(np.abs(whole) + minutes / 60 + seconds / 3600, whole)
    return joined


def _is_minus(chunk: Chunk, column: Column) -> Mask:
    # Not `chunk.texts`, to which a dash is a missing value.
    cells = chunk.arrays[column].to_pylist()
    signs = [
        (c.decode(errors="replace") if isinstance(c, bytes) else str(c or "")).strip(" '") for c in cells
    ]
    for row, sign in enumerate(signs):
        if sign not in ("", "+", *_MINUS_SIGNS):
            raise chunk.error(row, column, f"{sign[:60]!r} is not a sign. Write + or -.")
    return np.isin(signs, _MINUS_SIGNS)


def _halves(text: str | None) -> tuple[str | None, str | None]:
    if text is None:
        return None, None
    words = re.sub(r"(?<=[\ds])(?=[-+])|,(?=\s|[-+])", " ", text).split()
    return " ".join(words[: len(words) // 2]), " ".join(words[len(words) // 2 :])
