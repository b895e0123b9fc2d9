"""Recognise WISE by its times alone, for photometry that names no survey or band."""

import numpy as np
from numpy.typing import ArrayLike

MISSION_MJD = ((55_200.0, 55_596.0), (56_637.0, 60_526.0))  # before and after hibernation
ORBIT_DAYS = (0.0638, 0.0664)  # it shrank from 0.0661 in 2010 to 0.0642 in 2024
_SAME_PASS_DAYS = 0.001  # consecutive frames are 11 s apart
_MAX_ORBITS = 4
_MIN_GAPS = 5


def looks_like_wise(mjd: ArrayLike) -> bool:
    """Whether the times lie within the mission, and points close in time are whole orbits apart."""
    times = np.asarray(mjd, np.float64)
    times = np.sort(times[np.isfinite(times)])
    in_mission = sum(np.count_nonzero((times >= start) & (times <= end)) for start, end in MISSION_MJD)
    if in_mission < 0.98 * len(times):
        return False
    gaps = np.diff(times)
    gaps = gaps[gaps > _SAME_PASS_DAYS]
    short = gaps[gaps < (_MAX_ORBITS + 0.5) * ORBIT_DAYS[1]]
    if len(short) < max(_MIN_GAPS, len(gaps) / 4):
        return False
    orbit_days = short / np.maximum(np.rint(short / np.mean(ORBIT_DAYS)), 1)
    return bool(np.mean((orbit_days >= ORBIT_DAYS[0]) & (orbit_days <= ORBIT_DAYS[1])) >= 0.9)
