"""A light curve from a caller's own arrays."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from wvsdb.errors import InputError
from wvsdb.science.arrays import Floats
from wvsdb.science.lightcurve.barycentre import JD_MINUS_MJD
from wvsdb.science.lightcurve.cadence import looks_like_wise
from wvsdb.science.lightcurve.curve import (
    MAX_EXPOSURES,
    UNNAMED_BAND,
    UNNAMED_SURVEY,
    WISE,
    WISE_BANDS,
    LightCurve,
    PositionOrigin,
    Series,
)
from wvsdb.science.lightcurve.exposures import build_exposures, mark_upper_limits
from wvsdb.science.lightcurve.quality import TimeScale

_WISE_NAMES = ("WISE", "NEOWISE", "ALLWISE")
_TIME_SCALES = dict(zip(("MJD_UTC", "HMJD_UTC", "BMJD_TDB"), TimeScale, strict=True))
_LAST_MJD = 100_000
_FAINTEST_MAG = 40
_OTHER_UNITS = {"d": ("s", "min", "h", "yr"), "mag": ("mmag",)}


def light_curve(
    mjd: ArrayLike,
    mag: ArrayLike,
    err_mag: ArrayLike | None = None,
    mag2: ArrayLike | None = None,
    err2_mag: ArrayLike | None = None,
    ra_deg: float | None = None,
    dec_deg: float | None = None,
    survey: str | None = None,
    bands: Sequence[str] | None = None,
    time_scale: str = "MJD_UTC",
    name: str = "",
) -> LightCurve:
    """One star from equally long arrays, in which NaN is a value that was not measured.

    `mjd` may hold Julian dates. With neither `survey` nor `bands`, the arrays are W1 and W2 if the times
    have WISE's cadence, and otherwise unnamed bands of the survey "other".
    """
    times = _column("mjd", mjd, None)
    if getattr(mjd, "dtype", None) == np.float32 and (times > 2**15).any():
        raise InputError("mjd holds 32-bit floats, which round these times by minutes or more. Give 64 bits.")
    if not len(times):
        raise InputError("mjd is empty. Give the times of the star's measurements.")
    times = np.where(times > JD_MINUS_MJD, times - JD_MINUS_MJD, times)
    _refuse("mjd", times, ~((times >= 0) & (times < _LAST_MJD)), "an MJD or a Julian date")
    if mag2 is None and err2_mag is not None:
        raise InputError("err2_mag is given without mag2. Give the second band's magnitudes too.")
    mags, errs = [], []
    for suffix, band_mag, band_err in (("", mag, err_mag), ("2", mag2, err2_mag))[: 1 if mag2 is None else 2]:
        mags.append(_column(f"mag{suffix}", band_mag, len(times)))
        errs.append(_column(f"err{suffix}_mag", band_err, len(times)))
        _refuse(f"mag{suffix}", mags[-1], np.abs(mags[-1]) > _FAINTEST_MAG, "a magnitude")
        _refuse(f"err{suffix}_mag", errs[-1], (errs[-1] <= 0) | (errs[-1] > 1e6), "a positive error")
    if str(time_scale).upper() not in _TIME_SCALES:
        raise InputError(f"time_scale is {time_scale!r}; it must be one of {', '.join(_TIME_SCALES)}.")
    if bands is not None and (
        not all(isinstance(band, str) for band in bands) or not len(bands) == len(set(bands)) == len(mags)
    ):
        raise InputError(
            f"bands is {bands!r}; give one name for each of the {len(mags)} arrays of magnitudes."
        )

    def series(survey: str, band: str, slots: Sequence[int | None]) -> Series:
        pairs = [[None if slot is None else arrays[slot] for slot in slots] for arrays in (mags, errs)]
        rows = build_exposures(times, *pairs, time_scale=_TIME_SCALES[time_scale.upper()])
        given = [slot is not None and (err_mag, err2_mag)[slot] is not None for slot in (*slots, None)]
        mark_upper_limits(rows, error_columns=given)
        return Series(survey, band, rows)

    wise_bands = [band.upper() for band in bands] if bands else ["W1", "W2"][: len(mags)]
    is_wise = survey.upper() in _WISE_NAMES if survey else bool(bands) or looks_like_wise(times)
    if is_wise and set(wise_bands) <= {"W1", "W2"}:
        slots = [wise_bands.index(band) if band in wise_bands else None for band in ("W1", "W2")]
        all_series = [series(WISE, WISE_BANDS, slots)]
    elif is_wise and survey:
        raise InputError(f"bands is {bands!r}; of WISE, wvsdb analyses W1 and W2.")
    else:
        names = bands or (UNNAMED_BAND, f"{UNNAMED_BAND}2")[: len(mags)]
        all_series = [series(survey or UNNAMED_SURVEY, band, [slot]) for slot, band in enumerate(names)]

    if ra_deg is None and dec_deg is None:
        return LightCurve(name, tuple(all_series))
    if ra_deg is None or dec_deg is None or not (0 <= ra_deg <= 360 and -90 <= dec_deg <= 90):
        raise InputError(f"ra_deg is {ra_deg} and dec_deg is {dec_deg}. Give both: 0 to 360, and -90 to 90.")
    return LightCurve(name, tuple(all_series), float(ra_deg) % 360, float(dec_deg), PositionOrigin.GIVEN)


def _column(name: str, values: ArrayLike | None, length: int | None) -> Floats:
    if values is None:
        return np.full(length or 0, np.nan)
    wanted_unit = "d" if name == "mjd" else "mag"
    if getattr(getattr(values, "dtype", None), "kind", "") in ("M", "m") or hasattr(values, "mjd"):
        raise InputError(f"{name} holds dates. Give days as numbers, such as astropy's Time(dates).mjd.")
    try:
        column = np.array(values, np.float64)
        # numpy drops an astropy unit without a word. A magnitude system, such as mag(AB), is no scale.
        if (unit := getattr(values, "unit", None)) and str(unit) in _OTHER_UNITS[wanted_unit]:
            column *= unit.to(wanted_unit)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold numbers: {error}.") from error
    if column.ndim != 1:
        raise InputError(f"{name} has {column.ndim} dimensions; it must have one.")
    if len(column) > MAX_EXPOSURES:
        raise InputError(f"{name} has {len(column):,} values; the limit for one star is {MAX_EXPOSURES:,}.")
    if length is not None and len(column) != length:
        raise InputError(f"{name} has {len(column)} values and mjd has {length}. They must be equally long.")
    if isinstance(mask := getattr(values, "mask", None), np.ndarray):
        column[mask] = np.nan
    return column


def _refuse(name: str, values: Floats, is_bad: np.ndarray, wanted: str) -> None:
    if is_bad.any():
        first = int(is_bad.argmax())
        raise InputError(f"Value {first + 1} of {name} is {values[first]:g}, which is not {wanted}.")
