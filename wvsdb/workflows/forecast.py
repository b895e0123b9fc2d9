"""Forecast a file, a stored source or arrays, and lay the result out as rows. PL/Python shares this."""

import datetime
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from wvsdb.columns import FIELDS, Field, Row
from wvsdb.errors import InputError
from wvsdb.science.arrays import Floats
from wvsdb.science.forecast.clock import Clock
from wvsdb.science.forecast.grid import is_dense
from wvsdb.science.forecast.methods import forecast_curve
from wvsdb.science.forecast.result import Forecast, Request
from wvsdb.science.forecast.windowed import forecast_window
from wvsdb.science.lightcurve.barycentre import JD_MINUS_MJD
from wvsdb.science.lightcurve.curve import UNNAMED_SURVEY, LightCurve
from wvsdb.science.lightcurve.from_arrays import light_curve
from wvsdb.science.lightcurve.prepare import prepare
from wvsdb.store.reading import Fetch, read_curves

Moment = float | str | datetime.date  # a number of days, or a UTC date
_MJD_ZERO = datetime.datetime(1858, 11, 17, tzinfo=datetime.UTC)

_WHEN = (
    Field("utc", str, "When the light reaches the Earth, UTC."),
    Field("mjd", float, "The same as a modified Julian date, UTC.", "d"),
    Field("bjd", float, "BJD(TDB); NULL for a star with no position.", "d"),
)
FLUX_FIELDS = (
    Field("time", float, "Middle of the bin, on the input's own axis.", "d"),
    *_WHEN,
    Field("flux", float, "Forecast of the bin's mean, in the input's units."),
    Field("lower_flux", float, "Lower end of the prediction interval."),
    Field("upper_flux", float, "Upper end of the prediction interval."),
)
MAG_FIELDS = (
    Field("band", str, "The band of the magnitude."),
    Field("time", float, "On the axis that analysis uses: BJD - 2400000.5 for a star with a position.", "d"),
    *_WHEN,
    FIELDS["mag"],
    Field("lower_mag", float, "Bright end of the prediction interval.", "mag"),
    Field("upper_mag", float, "Faint end of the prediction interval.", "mag"),
)
EVENT_FIELDS = (
    Field("event", str, "`primary eclipse`, `secondary eclipse`, or `maximum` or `minimum` of light."),
    MAG_FIELDS[1],
    *_WHEN,
    Field("time_err_minutes", float, "One-sigma uncertainty of the time.", "min"),
    FIELDS["mag"],
)


@dataclass(frozen=True, slots=True)
class Question:
    """A request whose times are as people give them. A number is a UTC MJD or JD for magnitudes, and on the
    series' own axis, or a full Julian date, for fluxes."""

    request: Request
    at: Sequence[Moment] | None = None
    origin: Moment | None = None
    after: Moment | None = None

    def on_axis(self, clock: Clock) -> Request:
        def days(moments: Sequence[Moment]) -> Floats:
            return np.array([_days(moment, clock) for moment in moments], np.float64)

        origin, after = (
            None if each is None else float(days([each])[0]) for each in (self.origin, self.after)
        )
        return replace(
            self.request, at=None if self.at is None else days(self.at), origin=origin, after=after
        )


def forecast_file(
    path: Path, question: Question, name: str | None = None, sources: Path | None = None
) -> Forecast:
    """`name` picks a star from a file of several."""
    from wvsdb.formats.flux import read_flux
    from wvsdb.formats.photometry.reader import read

    series = read_flux(path)
    curve = _only_star(path, read(path, sources), name) if series is None else None
    try:
        if series is None:
            assert curve is not None
            return forecast_star(curve, question)
        if series.is_named_flux and (question.request.method == "fold" or _needs_fold(series.time, question)):
            result = _fold_fluxes(series.time, series.flux, series.err, series.clock, question)
        else:
            result = forecast_fluxes(series.time, series.flux, question, series.clock)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    return replace(result, name=series.name, notes=(*series.notes, *result.notes))


def forecast_source(fetch: Fetch, source: int | str, question: Question) -> Forecast:
    """A stored source, by id or by any of its names."""
    if isinstance(source, str):
        query = """SELECT DISTINCT source_id FROM wvsdb.source_aliases WHERE alias_key = wvsdb.name_key($1::text)
            UNION SELECT source_id FROM wvsdb.sources WHERE name = $1::text"""
    else:
        query = "SELECT source_id FROM wvsdb.sources WHERE source_id = wvsdb.resolve($1::bigint)"
    ids = sorted(source_id for (source_id,) in fetch(query, [source]))
    if not ids:
        raise InputError(f"There is no source {source!r}.")
    if len(ids) > 1:
        raise InputError(f"Several sources are called {source!r}. Give one of their ids: {ids[:10]}.")
    if question.origin is None:  # a person may have seen later data
        query = (
            "SELECT period_days FROM wvsdb.catalog WHERE source_id = $1::bigint AND period_origin <> 'model'"
        )
        for (period_days,) in fetch(query, ids):
            question = replace(question, request=replace(question.request, given_period_days=period_days))
    return forecast_star(read_curves(fetch, ids)[ids[0]].curve, question)


def forecast_star(curve: LightCurve, question: Question) -> Forecast:
    now_mjd = _mjd(datetime.datetime.now(datetime.UTC))
    clock = Clock() if "relative_time" in prepare(curve).flags else Clock(JD_MINUS_MJD)
    return forecast_curve(curve, question.on_axis(clock), now_mjd)


def forecast_fluxes(
    time: ArrayLike, flux: ArrayLike, question: Question, clock: Clock | None = None
) -> Forecast:
    """An evenly sampled series, but for gaps. NaN and masked values are gaps too."""
    try:
        times, fluxes = (np.ma.array(each, dtype=np.float64).filled(np.nan) for each in (time, flux))
    except (TypeError, ValueError) as error:
        raise InputError(f"Times, in days, and fluxes must be numbers: {error}.") from error
    if times.ndim != 1 or times.shape != fluxes.shape:
        raise InputError(
            f"The times have shape {times.shape} and the fluxes {fluxes.shape}. Give two equal lists."
        )
    if question.request.method == "fold" or question.after is not None:
        raise InputError("Only magnitudes are folded, and have events. Give the columns mjd and mag.")
    clock = clock or Clock()
    return replace(forecast_window(times, fluxes, question.on_axis(clock)), clock=clock)


def prediction_rows(result: Forecast) -> list[Row]:
    """Rows of MAG_FIELDS or FLUX_FIELDS."""
    unit = "mag" if result.is_magnitude else "flux"
    return [
        {"band": track.band} | when | dict(zip((unit, f"lower_{unit}", f"upper_{unit}"), values, strict=True))
        for track in result.tracks
        for when, values in zip(
            _when(result.clock, track.time),
            np.column_stack((track.value, track.lower, track.upper)).tolist(),
            strict=True,
        )
    ]


def event_rows(result: Forecast) -> list[Row]:
    times = _when(result.clock, np.array([event.time for event in result.events], np.float64))
    return [
        {"event": event.kind} | when | {"time_err_minutes": 1440 * event.time_err_days, "mag": event.mag}
        for event, when in zip(result.events, times, strict=True)
    ]


def summary(result: Forecast) -> Row:
    """All but the rows, with None for no value."""
    skill, periodogram = result.skill, result.periodogram
    details = skill and {
        "n_forecasts": skill.n_forecasts,
        "error": skill.error,
        "error_without_trees": _or_none(skill.error_without_trees),
        "baseline_errors": skill.baseline_errors,
        "first_step_errors": skill.first_step_errors,
        "beats_baselines": skill.beats_baselines,
        "coverage": skill.coverage,
    }
    numbers = {
        "period_days": result.period_days,
        "period_err_days": result.period_err_days,
        "candidate_period_days": periodogram.candidate_days if periodogram else result.period_days,
        "false_alarm_probability": result.false_alarm_probability,
        "bin_days": result.bin_days,
        "window_days": result.window_days,
        "horizon_days": result.horizon_days,
        "level": result.level,
    }
    return (
        {"name": result.name, "method": result.method, "period_verdict": result.period_verdict}
        | {name: _or_none(value) for name, value in numbers.items()}
        | {"skill": result.statement, "backtest": details, "notes": list(result.notes)}
    )


def report(result: Forecast) -> Row:
    """Everything, as JSON can hold it."""
    names = [field.name for field in (MAG_FIELDS if result.is_magnitude else FLUX_FIELDS)]
    predictions = [{name: row[name] for name in names} for row in prediction_rows(result)]
    whole = summary(result) | {"predictions": predictions, "events": event_rows(result)}
    if periodogram := result.periodogram:
        whole["periodogram"] = {
            "lag_days": periodogram.lag_days.tolist(),
            "importance": periodogram.importance.tolist(),
            "threshold": periodogram.threshold.tolist(),
            "autocorrelation": list(map(_or_none, periodogram.autocorrelation(periodogram.lag_days))),
        }
    if (importance := result.lag_importance) is not None:
        lag_days = result.bin_days * np.arange(1, len(importance["binned"]) + 1)
        columns = {"lag_days": lag_days} | importance
        whole["published_importance"] = {name: values.tolist() for name, values in columns.items()}
    return whole


def _only_star(path: Path, curves: list[LightCurve], name: str | None) -> LightCurve:
    chosen = [curve for curve in curves if name in (None, curve.name, curve.object_id)]
    if len(chosen) == 1:
        return chosen[0]
    if not curves:
        raise InputError(f"{path}: it holds no photometry.")
    names = ", ".join(curve.name for curve in curves[:10]) + (", ..." if len(curves) > 10 else "")
    which = "" if name is None else f", and {len(chosen)} called {name!r}"
    raise InputError(f"{path}: it holds {len(curves)} stars{which}. Name one of them (--name): {names}.")


def _needs_fold(time: Floats, question: Question) -> bool:
    request = question.request
    is_open = request.method == "auto" and request.bin_days is None and request.window_days is None
    return is_open and not is_dense(np.unique(time))


def _fold_fluxes(
    time: Floats, flux: Floats, err: Floats | None, clock: Clock, question: Question
) -> Forecast:
    """The period search works in magnitudes, which these get from a zero point of 1."""
    if not (flux > 0).all():
        raise InputError(
            "A fold needs magnitudes, and some fluxes are not positive. Add the star's mean flux."
        )
    curve = light_curve(
        time + ((clock.zero_jd or JD_MINUS_MJD) - JD_MINUS_MJD),
        -2.5 * np.log10(flux),
        None if err is None else 2.5 / math.log(10) * err / flux,
        ra_deg=clock.position_deg[0] if clock.position_deg else None,
        dec_deg=clock.position_deg[1] if clock.position_deg else None,
        survey=UNNAMED_SURVEY,
        time_scale="BMJD_TDB" if clock.is_barycentric else "MJD_UTC",
    )
    if clock.zero_jd not in (None, JD_MINUS_MJD):  # a mission's own axis, where magnitudes take UTC MJDs

        def in_utc(moment: Moment) -> float:
            return float(clock.utc_mjd(np.array([_days(moment, clock)]))[0])

        at = None if question.at is None else [in_utc(moment) for moment in question.at]
        origin, after = (None if each is None else in_utc(each) for each in (question.origin, question.after))
        question = replace(question, at=at, origin=origin, after=after)
    result = forecast_star(curve, replace(question, request=replace(question.request, method="fold")))
    return replace(result, notes=("The fluxes were folded as magnitudes, -2.5 log10(flux).", *result.notes))


def _days(moment: Any, clock: Clock) -> float:
    try:
        days = float(moment)
    except (TypeError, ValueError):
        return float(clock.from_utc_mjd(np.array([_mjd(moment)]))[0])
    return days - clock.zero_jd if clock.zero_jd is not None and days > JD_MINUS_MJD else days


def _mjd(moment: Any) -> float:
    try:
        date = datetime.datetime.fromisoformat(str(moment).strip().removesuffix("UTC").strip())
    except ValueError:
        raise InputError(
            f"{str(moment)[:60]!r} is not a time. Give a number of days, or a UTC date as 2027-03-21T04:05."
        ) from None
    return (date.replace(tzinfo=date.tzinfo or datetime.UTC) - _MJD_ZERO).total_seconds() / 86_400


def _when(clock: Clock, time: Floats) -> list[Row]:
    def utc(mjd: float) -> str | None:
        moment = None if math.isnan(mjd) else _MJD_ZERO + datetime.timedelta(seconds=round(mjd * 86_400))
        return f"{moment:%Y-%m-%dT%H:%M:%S}Z" if moment else None

    return [
        {"time": own, "utc": utc(mjd), "mjd": _or_none(mjd), "bjd": _or_none(bjd)}
        for own, mjd, bjd in np.column_stack((time, clock.utc_mjd(time), clock.bjd(time))).tolist()
    ]


def _or_none(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None
