"""The one check of what callers pass to the public period functions."""

import math

import numpy as np
from numpy.typing import ArrayLike

from wvsdb.errors import InputError
from wvsdb.science.arrays import Floats
from wvsdb.science.kernels import kernel
from wvsdb.science.lightcurve.curve import MAX_EXPOSURES
from wvsdb.science.periods.scan import OVERSAMPLING

MAX_FREQUENCIES = 10_000_000  # a century of photometry down to periods of half an hour
LARGEST, SMALLEST_ERROR = 1e50, 1e-50  # their ratios can be squared in float64


def _column(values: ArrayLike, name: str, unit: str | None = None) -> Floats:
    """A contiguous float64 vector, with NaN for masked and None entries."""
    if type(values) is np.ndarray and values.dtype == np.float64 and values.flags.carray and values.ndim == 1:
        return values
    try:
        if hasattr(values, "mjd"):  # an astropy Time
            values = values.mjd
        mask = getattr(values, "mask", False)
        mask = False if callable(mask) else mask  # in pandas it is a method
        if np.asarray(values).dtype.kind in "Mmc":
            raise TypeError(f"its type is {np.asarray(values).dtype}")
        column = np.array(values, np.float64)
        if unit and getattr(values, "unit", None):
            column *= values.unit.to(unit)  # type: ignore[union-attr]
        elif str(getattr(values, "unit", "")) == "mmag":  # the priors on amplitude are in magnitudes
            column /= 1000
    except (TypeError, ValueError) as error:
        wanted = "numbers in days, such as MJD," if unit else "numbers,"
        raise InputError(f"`{name}` must hold {wanted} and cannot be read so: {error}.") from error
    if column.ndim != 1:
        raise InputError(f"`{name}` must be one-dimensional, but has shape {column.shape}. Pass one column.")
    column[np.asarray(mask, bool)] = np.nan
    return column


@kernel()
def _is_clean(time: Floats, mag: Floats, err: Floats) -> bool:
    clean = True
    for i in range(len(time)):
        clean &= (abs(time[i]) < LARGEST) & (abs(mag[i]) < LARGEST) & (SMALLEST_ERROR < err[i] < LARGEST)
    for i in range(1, len(time)):
        clean &= time[i] > time[i - 1]
    return clean


def checked_band(
    time: ArrayLike, mag: ArrayLike, err: ArrayLike | None, suffix: str = ""
) -> tuple[Floats, Floats, Floats]:
    """Time, magnitude and error sorted by time, without the rows that lack one of them.

    With no errors at all, each is 1. `suffix` completes the arguments' names in messages.
    """
    time, mag = _column(time, f"time{suffix}", "day"), _column(mag, f"mag{suffix}")
    if err is None:
        err = np.ones(len(mag))
    elif isinstance(err, int | float) or getattr(err, "ndim", None) == 0:
        err = np.full(len(mag), _column(np.atleast_1d(err), f"err{suffix}")[0])
    else:
        err = _column(err, f"err{suffix}")
    if not len(time) == len(mag) == len(err):
        raise InputError(
            f"`time{suffix}`, `mag{suffix}` and `err{suffix}` have {len(time)}, {len(mag)} and {len(err)} "
            "values. Give one of each for every measurement."
        )
    if len(time) > MAX_EXPOSURES:
        raise InputError(f"{len(time):,} points are more than the limit of {MAX_EXPOSURES:,}. Bin the curve.")
    if _is_clean(time, mag, err):
        return time, mag, err

    if np.isnan(err).all():
        err = np.ones(len(mag))
    usable = np.isfinite(time) & np.isfinite(mag) & np.isfinite(err)
    faults = (
        ("err", err, err <= SMALLEST_ERROR, "errors must be positive"),
        ("err", err, err >= LARGEST, "that is no error"),
        ("mag", mag, np.abs(mag) >= LARGEST, "that is no magnitude"),
        ("time", time, np.abs(time) >= LARGEST, "that is no time"),
    )
    for name, column, bad, reason in faults:
        if len(rows := np.flatnonzero(bad & usable)):
            raise InputError(
                f"`{name}{suffix}[{rows[0]}]` is {column[rows[0]]:g}, and {reason}. "
                "Correct such rows, or set them to NaN to leave them out."
            )
    time, mag, err = time[usable], mag[usable], err[usable]
    order = np.lexsort((err, mag, time))
    return time[order], mag[order], err[order]


def checked_range(min_period: float, max_period: float) -> tuple[float, float]:
    """The limits of a search as floats, in days."""
    if type(min_period) is float and type(max_period) is float:
        shortest, longest = min_period, max_period
    else:
        shortest = float(_column(np.atleast_1d(min_period), "min_period", "day")[0])
        longest = float(_column(np.atleast_1d(max_period), "max_period", "day")[0])
    if not 0 < shortest < longest < math.inf:
        raise InputError(
            f"min_period is {min_period} and max_period is {max_period}. "
            "Give two finite periods in days with 0 < min_period < max_period."
        )
    return shortest, longest


def fits_grid_limit(span_days: float, min_period: float) -> bool:
    return span_days * OVERSAMPLING / min_period <= MAX_FREQUENCIES


def require_grid_limit(span_days: float, min_period: float) -> None:
    if not fits_grid_limit(span_days, min_period):
        raise InputError(
            f"Searching {span_days:,.0f} days of data down to a period of {min_period:g} d needs more than "
            f"{MAX_FREQUENCIES:,} frequencies. Check that all times are in days on one scale, or raise "
            "min_period."
        )
