"""Observed times to BJD(TDB), from ERFA's built-in ephemeris and leap seconds: nothing is downloaded."""

import math

import erfa
import numpy as np

from wvsdb.science.arrays import Floats, Ints
from wvsdb.science.lightcurve.quality import TimeScale

JD_MINUS_MJD = 2_400_000.5
FIRST_MJD, LAST_MJD = 15_020, 88_069  # 1900 to 2100, the range of the ephemeris
TT_MINUS_TAI_S = 32.184

# Light days from the barycentre at 0 h UTC of each day, filled as days are asked for. Interpolating
# between days is good to 0.02 s, as is standing at the geocentre for the telescope.
_N_DAYS = LAST_MJD - FIRST_MJD + 2
_is_filled = np.zeros(_N_DAYS, bool)
_earth_days = np.zeros((_N_DAYS, 3))
_sun_days = np.zeros((_N_DAYS, 3))
_tdb_minus_utc_days = np.zeros(_N_DAYS)


def is_a_date(mjd: Floats) -> bool:
    """False for day counts from some other zero, which cannot be corrected."""
    return len(mjd) == 0 or bool(mjd.min() >= FIRST_MJD and mjd.max() <= LAST_MJD)


def barycentric_mjd(mjd: Floats, time_scale: Ints, ra_deg: float, dec_deg: float) -> Floats:
    """BJD(TDB) - 2400000.5 for times that pass `is_a_date`, each on its own `TimeScale`."""
    day = mjd.astype(np.int64) - FIRST_MJD
    if not (_is_filled[day].all() and _is_filled[day + 1].all()):
        _fill(np.union1d(day, day + 1))
    # Rounding costs under 0.1 s, and keeps a refined position from changing every result.
    ra, dec = math.radians(round(ra_deg, 2)), math.radians(round(dec_deg, 2))
    towards = np.array([math.cos(dec) * math.cos(ra), math.cos(dec) * math.sin(ra), math.sin(dec)])

    def corrected_from(position_days: Floats) -> Floats:
        start, end = (position_days[day] * towards).sum(1), (position_days[day + 1] * towards).sum(1)
        times: Floats = mjd + (_tdb_minus_utc_days[day] + start + (end - start) * (mjd % 1))
        return times

    times = corrected_from(_earth_days)
    if time_scale.any():
        times = np.where(time_scale == TimeScale.HELIOCENTRIC_UTC, corrected_from(_sun_days), times)
        times = np.where(time_scale == TimeScale.BARYCENTRIC_TDB, mjd, times)
    return times


def _fill(days: Ints) -> None:
    days = days[~_is_filled[days]]
    mjd = (days + FIRST_MJD).astype(np.float64)
    # The bare ufuncs return a status in place of warning about years with no known leap seconds.
    year, month, day_of_month, _, _ = erfa.ufunc.jd2cal(JD_MINUS_MJD, mjd)
    leap_s, _ = erfa.ufunc.dat(year, month, day_of_month, 0.0)
    offset_days = (leap_s + TT_MINUS_TAI_S) / erfa.DAYSEC  # TDB is within 2 ms of TT
    heliocentric, barycentric, _ = erfa.ufunc.epv00(JD_MINUS_MJD, mjd + offset_days)
    _earth_days[days] = barycentric["p"] / erfa.DC
    _sun_days[days] = (barycentric["p"] - heliocentric["p"]) / erfa.DC
    _tdb_minus_utc_days[days] = offset_days
    _is_filled[days] = True
