"""From a star's raw exposures to the points that are analysed. Every interface goes through here."""

import numpy as np

from wvsdb.errors import InputError
from wvsdb.science.arrays import Floats, Mask, Records
from wvsdb.science.lightcurve import cuts, noise, quality, saturation
from wvsdb.science.lightcurve.barycentre import barycentric_mjd, is_a_date
from wvsdb.science.lightcurve.curve import (
    MAX_EXPOSURES,
    WISE,
    Band,
    LightCurve,
    PreparedCurve,
    Series,
)
from wvsdb.science.lightcurve.exposures import MAS_PER_DEG, NO_POSITION
from wvsdb.science.lightcurve.merge import SAME_FRAME_DAYS, merge_series

# With this many points a band is preferred for what it is (WISE, W1) to a better-filled one.
ENOUGH_POINTS = 20


def prepare(curve: LightCurve) -> PreparedCurve:
    """Sort, deduplicate, cut and barycentre a star's photometry, and pick up to two bands of one survey."""
    if curve.n_exposures > MAX_EXPOSURES:
        raise InputError(
            f"{curve.name} has {curve.n_exposures:,} exposures; the limit for one star is {MAX_EXPOSURES:,}."
        )
    by_survey: dict[str, list[Series]] = {}
    for series in merge_series(curve.series):
        by_survey.setdefault(series.survey, []).append(series)
    if not by_survey:
        return PreparedCurve(WISE, Band("W1", np.empty(0), np.empty(0), np.empty(0)), None, ())
    return max(
        (_prepare_survey(curve, series) for series in by_survey.values()),
        key=lambda each: (
            each.survey == WISE and len(each.first.time) >= ENOUGH_POINTS,
            len(each.first.time),
        ),
    )


def _prepare_survey(curve: LightCurve, all_series: list[Series]) -> PreparedCurve:
    survey = all_series[0].survey
    flags: list[str] = [] if curve.ra is not None else ["no_position"]
    bands: list[tuple[Band, bool]] = []
    for series in all_series:
        rows = series.exposures
        if survey == WISE:
            rows = _nearest_in_each_frame(rows, curve)
        time = np.ascontiguousarray(rows["mjd"])
        if not is_a_date(time):
            flags.append("relative_time")
        elif curve.ra is not None and curve.dec is not None:
            time = barycentric_mjd(time, quality.TIME_SCALE.codes(rows["quality"]), curve.ra, curve.dec)
        kept = cuts.usable(rows)
        if survey == WISE:
            flags += cuts.warning_flags(rows, kept[0])
            flags += saturation.warning_flags(rows, kept)
        names = ("W1", "W2") if survey == WISE else (series.band,)
        bands += [_band(survey, name, rows, time, kept[slot], slot) for slot, name in enumerate(names)]

    if survey != WISE or len(bands[0][0].time) < ENOUGH_POINTS <= len(bands[1][0].time):
        bands.sort(key=lambda entry: -len(entry[0].time))
    first, lacks_errors = bands[0]
    second = bands[1][0] if len(bands) > 1 and len(bands[1][0].time) else None
    if survey != WISE and any(
        series.band == first.name and len(series.exposures) > 2 * len(first.time) for series in all_series
    ):
        flags.append("mostly_cut")
    if lacks_errors:
        flags.append("no_errors")
    if second is None and len(first.time):
        flags.append("one_band")
    return PreparedCurve(survey, first, second, tuple(dict.fromkeys(flags)))


def _band(survey: str, name: str, rows: Records, time: Floats, kept: Mask, slot: int) -> tuple[Band, bool]:
    """The band's kept points, and whether it came with no errors at all."""
    index = np.flatnonzero(kept)
    index = index[np.argsort(time[index], kind="stable")]  # mixed time scales can swap neighbours
    time = time[index]
    mag = rows[f"mag{slot + 1}"][index].astype(np.float64)
    err = rows[f"err{slot + 1}"][index].astype(np.float64)
    missing = np.isnan(err)
    if missing.any():
        if survey == WISE:
            err[missing] = noise.typical_wise_error_mag(name, np.median(mag[missing], keepdims=True))
        else:
            err[missing] = noise.scatter_error_mag(time, mag)
    if survey == WISE:
        mag, err = saturation.correct_saturation(time, mag, err, slot)
        err = cuts.with_deblending_doubt(err, rows["quality"][index])
    return Band(name, time, mag, err), bool(len(missing) and missing.all())


def _nearest_in_each_frame(rows: Records, curve: LightCurve) -> Records:
    """Of detections that share a frame, such as a neighbour's under the same id, keep the nearest."""
    starts_frame = np.diff(rows["mjd"], prepend=-np.inf) > SAME_FRAME_DAYS
    if starts_frame.all():
        return rows
    starts_frame |= np.diff(rows["frame"], prepend=0) != 0
    offset_deg = np.zeros(len(rows))
    if curve.ra is not None and curve.dec is not None:
        east_deg = (rows["ra_mas"] / MAS_PER_DEG - curve.ra + 180) % 360 - 180
        offset_deg = np.hypot(
            east_deg * np.cos(np.radians(curve.dec)), rows["dec_mas"] / MAS_PER_DEG - curve.dec
        )
        offset_deg[rows["ra_mas"] == NO_POSITION] = np.inf
    order = np.lexsort((offset_deg, np.cumsum(starts_frame)))
    return rows.take(order[starts_frame])
