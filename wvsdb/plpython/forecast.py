"""Forecasts of stored sources and of the caller's own fluxes."""

from collections.abc import Sequence
from typing import Any

from wvsdb.columns import Row
from wvsdb.errors import InputError
from wvsdb.plpython import rows
from wvsdb.plpython.bridge import entry_point, fetch, interruptible, notice
from wvsdb.science.forecast.result import MAX_TIMES, Forecast, Method, Request
from wvsdb.workflows import forecast as workflow

# `statement_timeout` cannot interrupt a kernel. The other limits are in the science layer.
MAX_POINTS = 500_000


@entry_point
def of_source(
    source_id: int,
    at_mjd: Sequence[float] | None,
    origin_mjd: float | None,
    horizon_days: float | None,
    level: float,
) -> list[Row]:
    rows.require(source_id=source_id, level=level)
    request = Request(horizon_days=horizon_days, level=level, n_events=0)
    question = workflow.Question(request, _checked_times("at_mjd", at_mjd), origin_mjd)
    with interruptible():
        result = workflow.forecast_source(fetch, source_id, question)
    return _with_skill(result, workflow.prediction_rows(result))


@entry_point
def next_events(source_id: int, after: str, max_rows: int, origin_mjd: float | None) -> list[Row]:
    rows.require(source_id=source_id, after=after, max_rows=max_rows)
    question = workflow.Question(Request("fold", n_events=max_rows), None, origin_mjd, after)
    with interruptible():
        result = workflow.forecast_source(fetch, source_id, question)
    if max_rows and not result.events:
        notice(f"Source {source_id}: {' '.join(result.notes)}")
    return _with_skill(result, workflow.event_rows(result))


@entry_point
def of_fluxes(
    time_days: Sequence[float | None],
    flux: Sequence[float | None],
    horizon_days: float | None,
    bin_days: float | None,
    window_days: float | None,
    level: float,
    origin_days: float | None,
    at_days: Sequence[float] | None,
    method: Method,
) -> list[Row]:
    rows.require(time_days=time_days, flux=flux, level=level, method=method)
    if len(time_days) > MAX_POINTS:
        raise InputError(
            f"time_days has {len(time_days):,} values; the limit in SQL is {MAX_POINTS:,}. Bin them."
        )
    request = Request(
        method, horizon_days=horizon_days, bin_days=bin_days, window_days=window_days, level=level
    )
    question = workflow.Question(request, _checked_times("at_days", at_days), origin_days)
    with interruptible(len(time_days)):
        result = workflow.forecast_fluxes(time_days, flux, question)  # type: ignore[arg-type]  # None is read as NaN
    return _with_skill(result, [row | {"time_days": row["time"]} for row in workflow.prediction_rows(result)])


def _checked_times(name: str, times: Sequence[Any] | None) -> Sequence[float] | None:
    if times is not None and (len(times) > MAX_TIMES or not all(isinstance(time, float) for time in times)):
        raise InputError(f"{name} must be a plain list of at most {MAX_TIMES:,} times, with no NULL.")
    return times


def _with_skill(result: Forecast, own_rows: list[Row]) -> list[Row]:
    """PL/Python takes from each row the columns that its function declares."""
    skill = result.skill
    shared = workflow.summary(result) | {
        "backtest_error": skill and skill.error,
        "best_baseline": skill and skill.best_baseline,
        "baseline_error": skill and skill.baseline_errors[skill.best_baseline],
        "beats_baselines": skill and skill.beats_baselines,
        "coverage": skill and skill.coverage,
    }
    return [shared | row for row in own_rows]
