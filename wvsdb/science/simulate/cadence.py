"""When WISE saw a point on the sky.

The telescope scanned a near-great circle through the ecliptic poles once an orbit, and the circle
followed the Sun. A star is therefore seen every six months, for as long as the circle takes to cross it.
"""

import functools
from dataclasses import dataclass

import numpy as np

from wvsdb.science.arrays import Floats, Ints, Mask
from wvsdb.science.lightcurve.exposures import frame_code

CRYOGENIC_MJD = (55203.0, 55593.5)
NEOWISE_MJD = (56639.8, 60523.3)
SPANS = {"full": (CRYOGENIC_MJD, NEOWISE_MJD), "2010": (CRYOGENIC_MJD,), "neowise": (NEOWISE_MJD,)}
Span = str | tuple[float, float]  # a name in SPANS, or a first and last MJD within NEOWISE

_OBLIQUITY_RAD = np.radians(23.4393)
_FRAME_DAYS = 11 / 86400
_ORBIT_DAYS = ((55203, 56850, 57950, 59750, 60100, 60523), (0.0661, 0.0658, 0.0655, 0.0652, 0.0648, 0.0641))
# Longitude of the scan from the Sun's. The evening side swung away as the orbit's plane drifted.
_MORNING_DEG = -90.4
_EVENING_DEG = ((55593, 56750, 57500, 58200), (94.7, 92.2, 103.4, 111.5))
_HALF_WIDTH_DEG = 0.355
_TOGGLE_DEG = 0.22  # alternate orbits are turned this far about the ecliptic poles
_FRAME_OVERLAP = 0.075
_LOST_SCANS = (0.06, 0.45)  # to gaps in the survey, and at worst to the cuts of whoever made the file
_MOON_AVOIDANCE = 0.33  # the share of visits that a manoeuvre splits in two


@dataclass(frozen=True, slots=True)
class Cadence:
    """Exposures in order of time."""

    mjd: Floats
    frame: Ints


@functools.cache
def _orbits() -> tuple[Floats, Floats]:
    """The MJD at which each orbit starts, and the Sun's unwrapped ecliptic longitude then."""
    days = np.arange(CRYOGENIC_MJD[0] - 1, NEOWISE_MJD[1] + 2)
    count = np.cumsum(1 / np.interp(days, *_ORBIT_DAYS))
    mjd = np.interp(np.arange(np.ceil(count[0]), count[-1]), count, days)
    since_j2000 = mjd - 51544.5
    anomaly_rad = np.radians(357.528 + 0.9856003 * since_j2000)
    return mjd, 280.46 + 0.9856474 * since_j2000 + 1.915 * np.sin(anomaly_rad)


@functools.cache
def _scan_longitudes_deg() -> tuple[Floats, Floats]:
    mjd, sun_deg = _orbits()
    return sun_deg + _MORNING_DEG, sun_deg + np.interp(mjd, *_EVENING_DEG)


def ecliptic_deg(ra_deg: float, dec_deg: float) -> tuple[float, float]:
    """Ecliptic longitude and latitude."""
    ra, dec = np.radians(ra_deg), np.radians(dec_deg)
    x, y, z = np.cos(dec) * np.cos(ra), np.cos(dec) * np.sin(ra), np.sin(dec)
    cos, sin = np.cos(_OBLIQUITY_RAD), np.sin(_OBLIQUITY_RAD)
    north = np.clip(z * cos - y * sin, -1, 1)
    return float(np.degrees(np.arctan2(y * cos + z * sin, x))), float(np.degrees(np.arcsin(north)))


def in_span(mjd: Floats, span: Span) -> Mask:
    windows = SPANS[span] if isinstance(span, str) else (span,)
    inside: Mask = np.logical_or.reduce([(mjd >= start) & (mjd <= stop) for start, stop in windows])
    return inside


def _orbits_in_view(rng: np.random.Generator, scan_deg: Floats, lon_deg: float, lat_deg: float) -> Ints:
    """The orbits on which one side of the scan covers the star."""
    stretch = 1 / max(np.cos(np.radians(lat_deg)), 1e-3)
    half_width_deg = min(_HALF_WIDTH_DEG * stretch, 90.0)
    toggle_deg = min(_TOGGLE_DEG, 90.0 - half_width_deg)
    reach_deg = half_width_deg + toggle_deg
    crossings_deg = np.arange(scan_deg[0] - 360 + (lon_deg - scan_deg[0]) % 360, scan_deg[-1] + 90, 360)
    first = np.searchsorted(scan_deg, crossings_deg - reach_deg)
    counts = np.searchsorted(scan_deg, crossings_deg + reach_deg) - first
    visit = np.repeat(np.arange(len(first)), counts)
    step = np.arange(counts.sum()) - (np.cumsum(counts) - counts)[visit]
    orbit = first[visit] + step
    pointing_deg = scan_deg[orbit] + toggle_deg * (orbit % 2 * 2 - 1)
    is_seen = np.abs(pointing_deg - crossings_deg[visit]) < half_width_deg

    is_split, cut, delay = rng.random((3, len(first)))
    delay_orbits = (is_split < _MOON_AVOIDANCE) * (45 + 30 * delay).astype(np.int64)
    orbit = orbit + (step > (cut * counts)[visit]) * delay_orbits[visit]
    in_view: Ints = np.unique(orbit[is_seen & (orbit < len(scan_deg) - 1)])
    return in_view


def wise_cadence(rng: np.random.Generator, ra_deg: float, dec_deg: float, span: Span = "full") -> Cadence:
    """The frames that cover a position during a span, before any quality cut."""
    lon_deg, lat_deg = ecliptic_deg(ra_deg, dec_deg)
    start_mjd, _ = _orbits()
    morning, evening = (_orbits_in_view(rng, side, lon_deg, lat_deg) for side in _scan_longitudes_deg())
    scan = np.sort(np.concatenate([2 * morning, 2 * evening + 1]))  # a scan is half an orbit
    orbit, side = np.divmod(scan, 2)
    half_days = (start_mjd[orbit + 1] - start_mjd[orbit]) / 2
    along_scan = 0.5 + (1 - 2 * side) * lat_deg / 183
    frame_num = (along_scan * half_days / _FRAME_DAYS + rng.random(len(scan))).astype(np.int64)

    chance = rng.random(len(scan))
    lost_share = np.interp(rng.random() ** 3, (0, 1), _LOST_SCANS)
    copies = (chance > lost_share).astype(np.int64) + (chance > 1 - _FRAME_OVERLAP)
    row = np.repeat(np.arange(len(scan)), copies)
    frame_num = frame_num[row] + (np.diff(row, prepend=-1) == 0)
    mjd = (start_mjd[orbit] + side * half_days)[row] + frame_num * _FRAME_DAYS
    kept = in_span(mjd, span)
    letter, number = np.divmod(scan[row], 99_000)
    return Cadence(np.round(mjd[kept], 8), frame_code(number + 1000, letter * 17, frame_num)[kept])
