"""Join the curves that several files give for one star, which may repeat or contradict one another."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from wvsdb.errors import InputError
from wvsdb.science.arrays import Floats, Records
from wvsdb.science.lightcurve.curve import (
    UNNAMED_BAND,
    UNNAMED_SURVEY,
    WISE,
    LightCurve,
    PositionOrigin,
    Series,
    median_position,
)
from wvsdb.science.lightcurve.merge import (
    SAME_FRAME_DAYS,
    SAME_TIME_DAYS,
    at_times_of,
    count_copies,
    is_tidy,
    magnitudes,
    merge_exposures,
    merge_series,
    moments,
    share_measurements,
)

# What to do where a later curve gives other magnitudes for the same exposures. The parts of one file both stay.
OnConflict = Literal["refuse", "replace", "keep both"]

_ROUND_TIME_DAYS = 0.01  # different exposures share a time that is rounded to this
_ROUNDING_MAG = 0.0051  # a copy may have only two decimals
_NO_MAG = 999.0
_MIN_ROWS_TO_JUDGE = 10


def merge_curves(curves: Sequence[LightCurve], on_conflict: OnConflict = "refuse") -> LightCurve:
    """One star from several curves of it, with the first one's name and the best position among them."""
    if len(curves) == 1 == len(curves[0].series) and is_tidy(curves[0].series[0].exposures):
        return curves[0]
    parts = [part for curve in curves for part in curve.series if len(part.exposures)]
    if len(curves) == 1 or on_conflict == "keep both":
        series = merge_series(parts)
        for each in series:
            _require_unrounded_times(each, curves[0].name)
    else:
        series = _merge_loads(parts, curves[0].name, on_conflict)
    merged = replace(curves[0], series=series)
    origin = max(curve.position_origin for curve in curves)
    if origin == PositionOrigin.NONE or (len(curves) == 1 and merged.n_exposures == curves[0].n_exposures):
        return merged
    # The lowest of equally good positions, so that the order of the curves does not matter.
    position = min((curve.ra, curve.dec) for curve in curves if curve.position_origin == origin)
    if origin == PositionOrigin.EXPOSURES and series:
        position = median_position(np.concatenate([each.exposures for each in series])) or position
    return replace(merged, ra=position[0], dec=position[1], position_origin=origin)


def _are_multiples(times_days: Floats, step_days: float) -> bool:
    steps = times_days / step_days
    return np.allclose(steps, steps.round(), rtol=0, atol=1e-5)


def _require_unrounded_times(series: Series, name: str) -> None:
    """A spreadsheet saves a JD as it shows it: 2456810, or 2.45681E+06."""
    mjd, step_days = series.exposures["mjd"], 0.1 if series.survey == WISE else 10.0
    n_times = 1 + np.count_nonzero(np.diff(mjd))
    if (
        len(mjd) >= _MIN_ROWS_TO_JUDGE
        and n_times < 0.9 * len(mjd)
        and _are_multiples(mjd - mjd[0], step_days)
    ):
        raise InputError(
            f"The {len(mjd):,} exposures of {name} have only {n_times:,} different times, all round numbers, as "
            "if a spreadsheet had rounded them. Save the times with at least five decimals."
        )


def _merge_loads(parts: Sequence[Series], name: str, on_conflict: OnConflict) -> tuple[Series, ...]:
    """Like `merge_series`, for parts that may repeat one another under another survey or reduction."""
    wise = [part for part in parts if part.survey == WISE]
    if on_conflict == "replace" and wise and wise[-1] is parts[-1]:
        wise[:-1] = [
            replace(each, exposures=_apart_from(each.exposures, wise[-1].exposures, SAME_FRAME_DAYS))
            for each in wise[:-1]
        ]
    merged = {(each.survey, each.band): each for each in merge_series(wise)}
    for part in (part for part in parts if part.survey != WISE):
        (part,) = merge_series([part])
        for known in list(merged.values()):
            if named := _naming_both(known, part):
                del merged[known.survey, known.band]
                both = known.exposures, part.exposures
                rows = (
                    np.concatenate(both)
                    if named.survey == WISE
                    else _of_one_reduction(*both, name, on_conflict)
                )
                part = replace(named, exposures=merge_exposures(rows, named.survey))
        merged[part.survey, part.band] = part
    return tuple(merged[key] for key in sorted(merged))


def _naming_both(earlier: Series, later: Series) -> Series | None:
    """If the two are one series, the one whose survey it is."""
    if earlier.survey == WISE:
        is_same = later.band == UNNAMED_BAND and share_measurements(later.exposures, earlier.exposures)
        return earlier if is_same else None
    if earlier.band != later.band:
        return None
    if earlier.survey.lower() == later.survey.lower():
        return earlier
    if not share_measurements(later.exposures, earlier.exposures):
        return None
    if UNNAMED_SURVEY in (earlier.survey, later.survey):
        return earlier if later.survey == UNNAMED_SURVEY else later
    n_copies = count_copies(later.exposures, earlier.exposures)[0]
    if 2 * n_copies > len(earlier.exposures):  # loaded again, to correct its name
        return later
    return earlier if 2 * n_copies > len(later.exposures) else None


def _apart_from(rows: Records, others: Records, tolerance_days: float) -> Records:
    return rows.compress(~at_times_of(rows, others, tolerance_days)[1])


def _with_finer_times(rows: Records, others: Records) -> Records:
    """If the times of `rows` are those of `others` cut to three or four decimals, with their times."""
    for step_days in (1e-3, 1e-4):
        if _are_multiples(rows["mjd"], step_days) and not _are_multiples(others["mjd"], step_days):
            twins, is_near = at_times_of(rows, others, 0.51 * step_days)
            if 2 * np.count_nonzero(is_near) > min(len(rows), len(others)):
                rows = rows.copy()
                rows["mjd"][is_near] = others["mjd"][twins[is_near]]
            break
    return rows


def _of_one_reduction(earlier: Records, later: Records, name: str, on_conflict: OnConflict) -> Records:
    """The rows of two merged arrays. If they mostly share their times, they are the same exposures."""
    earlier, later = _with_finer_times(earlier, later), _with_finer_times(later, earlier)
    if on_conflict == "replace":
        return np.concatenate([_apart_from(earlier, later, SAME_TIME_DAYS), later])
    rows = np.concatenate([earlier, later])
    order = np.argsort(rows["mjd"], kind="stable")
    rows, is_later = rows.take(order), order >= len(earlier)
    moment = moments(rows["mjd"], SAME_TIME_DAYS)
    earlier_times, later_times = np.unique(moment[~is_later]), np.unique(moment[is_later])
    shared = np.intersect1d(earlier_times, later_times)
    is_shared = np.isin(moment, shared)
    # Two telescopes now and then expose in the same second; two reductions do nearly always.
    if 2 * len(shared) <= min(len(earlier_times), len(later_times)):
        return rows
    if _are_multiples(rows["mjd"][is_shared], _ROUND_TIME_DAYS):
        return rows

    # Each later row's nearest earlier one in magnitude, of its own moment.
    keys = 4 * _NO_MAG * moment + np.minimum(magnitudes(rows), _NO_MAG)
    known = np.sort(keys[~is_later])
    after = np.searchsorted(known, keys)
    gap_mag = np.abs(known[np.clip([after - 1, after], 0, len(known) - 1)] - keys).min(axis=0)
    is_copy = is_later & (gap_mag <= _ROUNDING_MAG)
    if len(disputed := np.setdiff1d(shared, moment[is_copy])):
        first_mjd = rows["mjd"][np.argmax(moment == disputed[0])]
        raise InputError(
            f"{name} already has other magnitudes at {len(disputed):,} of these times, the first at MJD "
            f"{first_mjd:.5f}. If this is another band or survey, add a band column or give --survey. If it "
            "is a correction, load it with `wvsdb ingest --replace`."
        )
    # An exact copy stays, for `merge_exposures` to take its flags.
    return rows.compress(~is_copy | (gap_mag == 0))
