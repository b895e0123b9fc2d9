"""One star's photometry: as it was given, and as analysis sees it."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from wvsdb.science.arrays import Floats, Records
from wvsdb.science.lightcurve.barycentre import JD_MINUS_MJD
from wvsdb.science.lightcurve.exposures import positions_deg

WISE = "WISE"
WISE_BANDS = "W1+W2"
UNNAMED_SURVEY = "other"
UNNAMED_BAND = "unknown"
MAX_EXPOSURES = 500_000  # for one star; WISE has at most about 50,000, at the ecliptic poles


class PositionOrigin(IntEnum):
    """Where a position comes from. A higher value replaces a lower one."""

    NONE = 0
    EXPOSURES = 1  # the median of the star's own exposures
    GIVEN = 2  # a table of sources, or the caller
    CATALOGUE = 3  # a WISE source catalogue


@dataclass(frozen=True, slots=True)
class Series:
    """`EXPOSURE` records in any order, of WISE (both bands) or of one band of another survey."""

    survey: str
    band: str
    exposures: Records


@dataclass(frozen=True, slots=True)
class LightCurve:
    """Every exposure of one star, with its flags and before any cut."""

    name: str
    series: tuple[Series, ...]
    ra: float | None = None  # degrees, ICRS
    dec: float | None = None
    position_origin: PositionOrigin = PositionOrigin.NONE
    object_id: str | None = None  # the file's own id for the star, as text

    @property
    def n_exposures(self) -> int:
        return sum(len(series.exposures) for series in self.series)


@dataclass(frozen=True, slots=True)
class Band:
    """Usable detections in one band, as contiguous float64 arrays sorted by time."""

    name: str
    time: Floats  # BJD(TDB) - 2400000.5; the time as given where the star has no position
    mag: Floats
    err: Floats  # positive; estimated from the scatter where the file gives none


@dataclass(frozen=True, slots=True)
class PreparedCurve:
    """What analysis sees of a star. Two bands of one WISE frame have exactly equal times."""

    survey: str
    first: Band  # W1, or the band with most points; it may be empty
    second: Band | None
    flags: tuple[str, ...]

    @property
    def zero_jd(self) -> float:
        """What to add to a time to show it. Times that are not dates are shown as the file gave them."""
        return 0.0 if "relative_time" in self.flags else JD_MINUS_MJD


def median_position(rows: Records) -> tuple[float, float] | None:
    """The median RA and Dec of exposures, right across RA 0; None if none has a position."""
    ra_deg, dec_deg = positions_deg(rows)
    if len(ra_deg) == 0:
        return None
    if np.ptp(ra_deg) > 180:
        ra_deg = np.where(ra_deg > 180, ra_deg - 360, ra_deg)
    # Twice, because a tiny negative number modulo 360 rounds to 360.
    return float(np.median(ra_deg) % 360 % 360), float(np.median(dec_deg))
