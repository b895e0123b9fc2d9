"""Evidence on whether two curves are of one star."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from wvsdb.errors import InputError
from wvsdb.science.arrays import Floats32, Records
from wvsdb.science.lightcurve.curve import WISE, WISE_BANDS, LightCurve, PositionOrigin
from wvsdb.science.lightcurve.merge import share_measurements
from wvsdb.science.sky import pairs_within

WISE_RADIUS_ARCSEC = (
    3.0  # half the beam, and the radius with which NEOWISE names a detection's AllWISE source
)
OTHER_RADIUS_ARCSEC = 1.5
SAME_ID_RADIUS_ARCSEC = 10.0  # proper motion may carry a star this far under one id
UNRESOLVED_ARCSEC = 1.0  # two ids this close are one star to WISE
OTHER_STAR_GAP_MAG = 0.3


def is_wise(curve: LightCurve) -> bool:
    return curve.position_origin == PositionOrigin.CATALOGUE or any(
        each.survey == WISE for each in curve.series
    )


def match_radius_arcsec(either_is_wise: bool) -> float:
    return WISE_RADIUS_ARCSEC if either_is_wise else OTHER_RADIUS_ARCSEC


def later_twins(curves: Sequence[LightCurve]) -> dict[int, int]:
    """For each curve so close to an earlier one that it is that star under another id, the earlier one."""
    twins: dict[int, int] = {}
    last_at: dict[tuple[float | None, float | None], LightCurve] = {}
    for curve in curves:
        if curve.ra is None or not is_wise(curve):
            continue
        other = last_at.get((curve.ra, curve.dec))
        if other and (gap_mag := brightness_gap_mag(other, curve) or 0) > OTHER_STAR_GAP_MAG:
            raise InputError(
                f"{other.name} and {curve.name} are both at RA {curve.ra:g}, Dec {curve.dec:g}, but differ by over "
                f"{gap_mag:.1f} mag. Give each star its own position, or leave the positions empty."
            )
        last_at[curve.ra, curve.dec] = curve
    for i, j in close_pairs(curves, UNRESOLVED_ARCSEC):
        if is_twin(curves[j], bands_of(curves[i])):
            twins[j] = min(i, twins.get(j, i))
    return twins


def bands_of(curve: LightCurve) -> set[tuple[str, str]]:
    """Its surveys and bands. A WISE catalogue's entry counts as WISE."""
    bands = {(series.survey, series.band) for series in curve.series}
    return bands | {(WISE, WISE_BANDS)} if is_wise(curve) else bands


def is_twin(curve: LightCurve, bands: set[tuple[str, str]]) -> bool:
    """Whether it is the star with these bands that its file has under another id within `UNRESOLVED_ARCSEC`.

    WISE cannot resolve such a pair, and ZTF gives a star an id for each band.
    """
    if is_wise(curve):
        return (WISE, WISE_BANDS) in bands
    return curve.position_origin == PositionOrigin.EXPOSURES and bands.isdisjoint(bands_of(curve))


def close_pairs(curves: Sequence[LightCurve], radius_arcsec: float) -> Iterable[tuple[int, int]]:
    """Indices of the curves within this distance of each other, the earlier first."""
    if len(curves) < 2:
        return ()
    ra, dec = np.array([(curve.ra, curve.dec) for curve in curves], np.float64).T
    earlier, later = pairs_within(ra, dec, radius_arcsec)
    return zip(earlier.tolist(), later.tolist(), strict=True)


def share_exposures(one: LightCurve, other: LightCurve) -> bool:
    """Whether two merged curves hold the same measurements at most of the times that they have in common.

    Neighbours share times, but not magnitudes.
    """
    return any(
        share_measurements(left.exposures, right.exposures) for left in one.series for right in other.series
    )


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
