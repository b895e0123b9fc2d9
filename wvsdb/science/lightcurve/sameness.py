"""Evidence on whether two curves are of one star."""

from collections.abc import Iterator

import numpy as np

from wvsdb.science.arrays import Floats32, Records
from wvsdb.science.lightcurve.curve import WISE, LightCurve, PositionOrigin
from wvsdb.science.lightcurve.merge import SAME_FRAME_DAYS

WISE_RADIUS_ARCSEC = (
    3.0  # half the beam, and the radius with which NEOWISE names a detection's AllWISE source
)
OTHER_RADIUS_ARCSEC = 1.5
OTHER_STAR_GAP_MAG = 0.3
_SAME_MAG = 1e-4
_CONVINCING_MATCHES = 3


def is_wise(curve: LightCurve) -> bool:
    return curve.position_origin == PositionOrigin.CATALOGUE or any(
        each.survey == WISE for each in curve.series
    )


def match_radius_arcsec(either_is_wise: bool) -> float:
    return WISE_RADIUS_ARCSEC if either_is_wise else OTHER_RADIUS_ARCSEC


def share_exposures(one: LightCurve, other: LightCurve) -> bool:
    """Whether two merged curves hold the same measurements at most of the times that they have in common.

    Neighbours share times, but not magnitudes.
    """
    for left, right in _common_series(one, other):
        after = np.minimum(np.searchsorted(right["mjd"], left["mjd"] - SAME_FRAME_DAYS), len(right) - 1)
        same_time = np.abs(right["mjd"][after] - left["mjd"]) <= SAME_FRAME_DAYS
        same_value = same_time & (np.abs(right["mag1"][after] - left["mag1"]) < _SAME_MAG)
        if same_value.sum() >= max(same_time.sum() / 2, min(_CONVINCING_MATCHES, len(left), len(right))):
            return True
    return False


def brightness_gap_mag(one: LightCurve, other: LightCurve) -> float | None:
    """How far apart the ranges of magnitude lie in a band that both have; None if there is no such band."""
    for left, right in _common_series(one, other):
        if (gap_mag := range_gap_mag(left["mag1"], right["mag1"])) is not None:
            return gap_mag
    return None


def range_gap_mag(one: Floats32, other: Floats32) -> float | None:
    """How far apart the central nine tenths of two sets of magnitudes lie; None if either has none."""
    mags = [each[np.isfinite(each)] for each in (one, other)]
    if not all(map(len, mags)):
        return None
    (low, high), (other_low, other_high) = (np.percentile(each, [5, 95]) for each in mags)
    return float(max(low - other_high, other_low - high, 0))


def _common_series(one: LightCurve, other: LightCurve) -> Iterator[tuple[Records, Records]]:
    others = {(series.survey, series.band): series.exposures for series in other.series}
    for series in one.series:
        if (series.survey, series.band) in others:
            yield series.exposures, others[series.survey, series.band]
