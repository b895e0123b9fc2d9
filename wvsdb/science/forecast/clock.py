"""Between a curve's own time axis, BJD, and the UTC that an observer plans by."""

from dataclasses import dataclass

import numpy as np

from wvsdb.errors import InputError
from wvsdb.science.arrays import Floats
from wvsdb.science.lightcurve.barycentre import FIRST_MJD, JD_MINUS_MJD, LAST_MJD, barycentric_mjd, is_a_date


@dataclass(frozen=True, slots=True)
class Clock:
    zero_jd: float | None = None  # what the axis counts from; None if its times are not known to be dates
    is_barycentric: bool = False
    position_deg: tuple[float, float] | None = None

    def bjd(self, time: Floats) -> Floats:
        """BJD(TDB); NaN unless the axis is barycentric."""
        return time + (self.zero_jd if self.zero_jd is not None and self.is_barycentric else np.nan)

    def utc_mjd(self, time: Floats) -> Floats:
        """When the light reaches the Earth; NaN where the dates or the direction are unknown."""
        if self.zero_jd is None or (self.is_barycentric and self.position_deg is None):
            return np.full(len(time), np.nan)
        mjd = own_mjd = time + (self.zero_jd - JD_MINUS_MJD)
        for _ in range(2):  # the light time changes by under 0.1 s in its own length
            mjd = own_mjd - self._light_days(mjd)
        return mjd

    def from_utc_mjd(self, mjd: Floats) -> Floats:
        if self.zero_jd is None or (self.is_barycentric and self.position_deg is None):
            raise InputError(
                "This curve's times cannot be related to UTC. Give times as numbers on its own axis."
            )
        return mjd + self._light_days(mjd) - (self.zero_jd - JD_MINUS_MJD)

    def _light_days(self, mjd: Floats) -> Floats:
        if not is_a_date(mjd):
            wrong = mjd[(mjd < FIRST_MJD) | (mjd > LAST_MJD)][0]
            raise InputError(f"MJD {wrong:.10g} is not between 1900 and 2100. Give an MJD, a JD or a date.")
        if not self.is_barycentric or self.position_deg is None or not len(mjd):
            return np.zeros(len(mjd))
        return barycentric_mjd(mjd, np.zeros(len(mjd), np.int64), *self.position_deg) - mjd
