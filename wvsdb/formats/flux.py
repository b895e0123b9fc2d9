"""One star's fluxes against time: a Kepler, K2 or TESS light-curve file, or a plain table."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from wvsdb.formats.folders import stem
from wvsdb.formats.table import Chunk, Column, Table, open_table, roles
from wvsdb.formats.table.fits import strictly_through_astropy
from wvsdb.formats.table.opening import read_head
from wvsdb.formats.table.streams import unpacked
from wvsdb.formats.table.times import MJD_ZERO_JD, TimeColumns, find_time
from wvsdb.science.arrays import Floats
from wvsdb.science.forecast.clock import Clock
from wvsdb.science.forecast.grid import MAX_SAMPLES
from wvsdb.science.lightcurve.barycentre import is_a_date
from wvsdb.science.lightcurve.quality import TimeScale

_FLUX = ("flux", "pdcsapflux", "normalizedflux", "normflux", "relativeflux", "relflux", "sapflux", "counts")
_MISSION_TIMES = {"bkjd": 2_454_833.0, "timebkjd": 2_454_833.0, "btjd": 2_457_000.0, "timebtjd": 2_457_000.0}

# Quality bits that make a cadence useless. Both missions: attitude tweak, safe mode, coarse point, Earth
# point, desaturation.
_COMMON_BITS = 1 | 2 | 4 | 8 | 32
_BAD_BITS = {
    # Manual exclude, detector anomaly, no data, thruster firing.
    "KEPLER": _COMMON_BITS | 256 | 16_384 | 65_536 | 1_048_576,
    # Argabrightening, manual exclude, scattered light, bad calibration.
    "TESS": _COMMON_BITS | 16 | 128 | 4_096 | 16_384,
}


@dataclass(frozen=True, slots=True)
class FluxSeries:
    """The usable rows, in the file's order and on its own time axis (MJD for full Julian or ISO dates)."""

    name: str
    time: Floats
    flux: Floats
    err: Floats | None
    clock: Clock
    is_named_flux: bool  # False for a table with no header, whose values may be anything
    notes: tuple[str, ...]


def read_flux(path: str | os.PathLike[str]) -> FluxSeries | None:
    """None if the table names no flux, or has magnitudes too: it is then for `read`.

    With no header, the columns are time in days, flux and, if there is a third, its error.
    """
    table = open_table(path)
    header = _fits_header(table.path)
    if table.has_header:
        flux = table.find(*_FLUX)
        if flux is None or table.has(*roles.MAG):
            return None
        err = table.find(f"{flux.key}err", f"{flux.key}error", f"e{flux.key}", "err", "error", "sigma")
        time = _time_column(table, header)
    elif 2 <= len(table.columns) <= 3:
        flux, err = table.columns[1], (*table.columns, None)[2]
        time = TimeColumns(table.columns[0], None, TimeScale.OBSERVER_UTC, False, None)
    else:
        raise table.lacks("flux", "flux, beside time")
    quality = table.find("sapquality", "quality")
    labels = [column for column in (table.find(*roles.ID_OR_NAME), table.find(*roles.BAND)) if column]

    parts, seen = [], {column: set[str]() for column in labels}
    for chunk in table.chunks((time.time, time.date, flux, err, quality, *labels)):
        if chunk.n_before + chunk.n_rows > MAX_SAMPLES:
            raise table.error(
                f"it has more than {MAX_SAMPLES:,} rows, the limit for a forecast. Bin it first."
            )
        for column, values in seen.items():
            values.update(chunk.categories(column)[1])
            if len(values) > 1:
                raise table.error(f"column {column.name!r} has several values. Give one star in one band.")
        parts.append([time.mjd(chunk), *(_numbers(chunk, column) for column in (flux, err, quality))])
    if not parts:
        raise table.error("it holds no rows.")
    times, fluxes, errs, flags = np.hstack(parts)

    has_errors = 2 * np.count_nonzero(errs > 0) > np.count_nonzero(np.isfinite(fluxes))
    bad_bits = _BAD_BITS.get(str(header.get("TELESCOP", "")).upper(), _COMMON_BITS)
    reasons = {
        "they have no time or flux": ~(np.isfinite(times) & np.isfinite(fluxes)),
        "their quality flags mark them as useless": np.where(np.abs(flags) < 2**62, flags, 0).astype(np.int64)
        & bad_bits
        != 0,
        "their errors are not positive": (errs <= 0) & has_errors,
    }
    kept, notes = np.ones(len(times), bool), []
    for reason, is_bad in reasons.items():
        if n_bad := np.count_nonzero(is_bad & kept):
            notes.append(f"Set aside {n_bad:,} of {len(times):,} rows: {reason}.")
        kept &= ~is_bad
    times, zero_jd = times[kept], MJD_ZERO_JD if is_a_date(times[kept]) else None
    if time.offset_days is not None:
        times, zero_jd = times - (time.offset_days - MJD_ZERO_JD), time.offset_days
    position = tuple(header.get(key) for key in ("RA_OBJ", "DEC_OBJ"))
    clock = Clock(
        zero_jd,
        time.scale == TimeScale.BARYCENTRIC_TDB,
        position if all(isinstance(each, int | float) for each in position) else None,  # type: ignore[arg-type]
    )
    name = str(header.get("OBJECT") or stem(table.path))
    errors = errs[kept] if has_errors else None
    return FluxSeries(name, times, fluxes[kept], errors, clock, table.has_header, tuple(notes))


def _numbers(chunk: Chunk, column: Column | None) -> Floats:
    return chunk.numbers(column) if column else np.full(chunk.n_rows, np.nan)


def _time_column(table: Table, header: dict[str, Any]) -> TimeColumns:
    if isinstance(whole := header.get("BJDREFI"), int | float) and (column := table.find("time")):
        fraction = header.get("BJDREFF")
        zero_jd = whole + (fraction if isinstance(fraction, int | float) else 0.0)
        return TimeColumns(column, None, TimeScale.BARYCENTRIC_TDB, True, zero_jd)
    for column in table.columns:
        if zero := _MISSION_TIMES.get(column.unit if column.key == "time" else column.key):
            return TimeColumns(column, None, TimeScale.BARYCENTRIC_TDB, True, zero)
    if time := find_time(table):
        return time
    raise table.lacks("time", "time, mjd or bjd")


def _fits_header(path: Path) -> dict[str, Any]:
    """The keywords that matter, from a FITS file's first two headers; nothing for any other file."""
    if not read_head(path).startswith(b"SIMPLE  ="):
        return {}
    from astropy.io import fits

    keys = ("TELESCOP", "OBJECT", "BJDREFI", "BJDREFF", "RA_OBJ", "DEC_OBJ")
    with (
        unpacked(path) as plain,
        strictly_through_astropy(path),
        plain.open("rb") as stream,
        fits.open(stream) as hdus,
    ):
        return {key: hdu.header[key] for hdu in hdus[:2] for key in keys if key in hdu.header}
