"""Forecast a star's magnitudes by the method that suits its sampling. Every interface goes through here."""

from dataclasses import replace

import numpy as np

from wvsdb.errors import InputError
from wvsdb.science.forecast.clock import Clock
from wvsdb.science.forecast.folded import forecast_fold
from wvsdb.science.forecast.grid import is_dense
from wvsdb.science.forecast.result import Forecast, Request
from wvsdb.science.forecast.windowed import forecast_window
from wvsdb.science.lightcurve.barycentre import JD_MINUS_MJD
from wvsdb.science.lightcurve.curve import WISE, LightCurve
from wvsdb.science.lightcurve.prepare import prepare
from wvsdb.science.periods.checks import require_grid_limit

_SHORTEST_PERIOD_DAYS = 0.1


def forecast_curve(curve: LightCurve, request: Request, now_mjd: float) -> Forecast:
    """The request's times are UTC MJDs, or on the curve's own axis if that holds no dates.

    A fold begins at `after`, or else at the origin, or else now.
    """
    if request.origin is not None:
        # Before `prepare`, which estimates missing errors and saturation from all the points that it gets.
        series = [
            replace(s, exposures=s.exposures[s.exposures["mjd"] <= request.origin]) for s in curve.series
        ]
        curve = replace(curve, series=tuple(each for each in series if len(each.exposures)))
    prepared = prepare(curve)
    band = prepared.first
    position = None if curve.ra is None or curve.dec is None else (curve.ra, curve.dec)
    has_dates = "relative_time" not in prepared.flags
    clock = Clock(JD_MINUS_MJD, position is not None, position) if has_dates else Clock()
    after = next((each for each in (request.after, request.origin) if each is not None), None)
    at = request.at
    if has_dates:
        after = float(clock.from_utc_mjd(np.array([now_mjd if after is None else after]))[0])
        at = None if at is None else clock.from_utc_mjd(at)
    request = replace(request, at=at, after=after, origin=None)

    is_binned = request.bin_days is not None or request.window_days is not None
    if request.method == "fold" and is_binned:
        raise InputError("A fold has no bin or window. Leave them out.")
    suits_window = is_binned or (prepared.survey != WISE and is_dense(np.unique(band.time)))
    if request.method in ("window", "published") or (request.method == "auto" and suits_window):
        result = forecast_window(band.time, band.mag, request, is_magnitude=True)
        result = replace(result, tracks=(replace(result.tracks[0], band=band.name),))
    else:
        if len(band.time):
            require_grid_limit(band.time[-1] - band.time[0], _SHORTEST_PERIOD_DAYS)
        result = forecast_fold(prepared, request, clock.is_barycentric or not has_dates)
    return replace(result, name=curve.name, clock=clock)
