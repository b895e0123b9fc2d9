"""Forecast a densely sampled series from a sliding window.

Everything that is tuned, the period included, is tuned on the first half of the samples, and skill is
measured on the second. The forecast itself comes from the same settings, refitted to all of them.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from wvsdb.errors import InputError
from wvsdb.science.arrays import Floats
from wvsdb.science.forecast import cleaning
from wvsdb.science.forecast.backtest import EDGES, FOREST, TUNING_SHARE, WITHOUT_TREES, Backtest
from wvsdb.science.forecast.grid import (
    MAX_SAMPLES,
    MIN_SAMPLES,
    Grid,
    Samples,
    cadence_days,
    futures,
    is_dense,
    windows,
)
from wvsdb.science.forecast.models import MAX_LAGS, Task
from wvsdb.science.forecast.periodogram import importance_periodogram
from wvsdb.science.forecast.result import Forecast, History, Request, Track
from wvsdb.science.forecast.tuning import MAX_STEPS, MIN_ROWS, Settings, Tuner, folds, too_few_bins

PUBLISHED_BIN_DAYS, PUBLISHED_WINDOW_DAYS = 0.2, 20.0
RIDGE = "ridge autoregression"
_MAX_BINS = 4_000_000
_TUNING_SURROGATES = 49
_SMOOTHING_BINS = 3
_LARGEST = 1e100


@dataclass(frozen=True, slots=True)
class Plan:
    """What the first half of the samples decided."""

    is_published: bool
    cadence: float
    forest: Settings
    ridge: Settings
    period_days: float  # for the baseline that repeats it; NaN if nothing hints at one
    n_tuning: int


def forecast_window(time: Floats, value: Floats, request: Request, *, is_magnitude: bool = False) -> Forecast:
    """`time` and `value` may be in any order and hold NaN. The request's times are on the same axis."""
    samples = checked_samples(time, value, request.origin)
    plan = make_plan(samples, request, is_magnitude=is_magnitude)
    test = backtest(samples, plan)
    grid, settings = test.grid, plan.forest
    if not (scored := test.scored(request.level)):
        raise too_few_bins(settings)

    task, lag_importance = _final_task(grid, settings.n_steps), None
    if plan.is_published:
        ahead, lag_importance = as_published(grid, settings.n_lags)
    else:
        ahead = _forest(task, plan)[0][0]
    width = test.half_widths(len(grid.value), request.level)
    times = grid.time[task.origins] + settings.bin_days * np.arange(1, settings.n_steps + 1)
    track = Track(None, times, ahead, ahead - width, ahead + width)
    if request.at is not None:
        track = Track(
            None, request.at, *(np.interp(request.at, times, ahead + k * width) for k in (0, -1, 1))
        )

    periodogram = importance_periodogram(samples)
    return Forecast(
        method="published" if plan.is_published else "window",
        level=request.level,
        period_days=periodogram.period_days,
        period_verdict="none" if math.isnan(periodogram.period_days) else "significant",
        false_alarm_probability=periodogram.false_alarm_probability,
        tracks=(track,),
        skill=scored[0],
        history=History(samples.time, samples.value, samples.is_data),
        trials=scored[1],
        notes=_notes(samples),
        is_magnitude=is_magnitude,
        bin_days=settings.bin_days,
        window_days=settings.n_lags * settings.bin_days,
        horizon_days=settings.n_steps * settings.bin_days,
        periodogram=periodogram,
        lag_importance=lag_importance,
    )


def checked_samples(time: Floats, value: Floats, origin: float | None = None) -> Samples:
    """The finite samples up to the origin, in order, with those at one time averaged."""
    if len(time) > MAX_SAMPLES:
        raise InputError(f"The series has {len(time):,} points; the limit is {MAX_SAMPLES:,}. Bin it first.")
    kept = (np.abs(time) < _LARGEST) & (np.abs(value) < _LARGEST)
    if origin is not None:
        kept &= time <= origin
    time, index, counts = np.unique(time[kept], return_inverse=True, return_counts=True)
    value = np.bincount(index, value[kept], len(time)) / counts
    if len(time) < MIN_SAMPLES:
        raise InputError(
            f"The series has {len(time)} usable points{'' if origin is None else f' up to {origin}'}; "
            f"a sliding window needs {MIN_SAMPLES}."
        )
    if not is_dense(time) or cadence_days(time) < 1e-7:
        raise InputError(
            "The series is too sparse or uneven for a sliding window. Magnitudes are then forecast from their "
            "period: give a table with the columns mjd and mag, and no bin, window or method."
        )
    is_fill = cleaning.interpolated(time, value)
    is_data = ~is_fill
    is_data[is_data] = ~cleaning.wild(value[is_data])
    early = value[: len(value) // 2][is_data[: len(value) // 2]]
    if len(early) < MIN_SAMPLES // 4 or not np.ptp(early):
        raise InputError("The first half of the series is constant or interpolated. Give measured values.")
    return Samples(time, value, is_fill, is_data)


def make_plan(samples: Samples, request: Request, *, is_magnitude: bool = False) -> Plan:
    early = samples.first(_tuning_size(samples))
    cadence = cadence_days(early.time)
    periodogram = importance_periodogram(early, _TUNING_SURROGATES)
    covered_days = cadence * len(early.time)
    scale_days = covered_days / 10 if math.isnan(periodogram.period_days) else periodogram.period_days
    bin_days, window_days, horizon_days = request.bin_days, request.window_days, request.horizon_days
    if is_published := request.method == "published":
        if horizon_days is not None:
            raise InputError("The published method looks one bin ahead. Leave the horizon out.")
        bin_days, window_days = bin_days or PUBLISHED_BIN_DAYS, window_days or PUBLISHED_WINDOW_DAYS
        horizon_days = bin_days
    if request.at is not None:
        end = samples.time[samples.is_data][-1]
        if request.at.min() <= end or (is_published and request.at.max() > end + 1.5 * (bin_days or 0)):
            raise InputError(
                f"The times to forecast must follow the data, which end at {end:.5f}"
                f"{', by at most one bin' if is_published else ''}. Change them, or set an earlier origin."
            )
        if not is_published:
            horizon_days = max(horizon_days or 0, float(request.at.max() - end))
    horizon_days = horizon_days or min(scale_days, MAX_STEPS * (bin_days or math.inf))
    _check_sizes(samples, cadence, horizon_days, bin_days, window_days)

    tuner = Tuner(early, cadence, scale_days, horizon_days)
    forest = tuner.for_forest(bin_days, window_days, -1 if is_magnitude else 1)
    ridge = tuner.for_ridge(forest, window_days)
    return Plan(is_published, cadence, forest, ridge, periodogram.candidate_days, len(early.time))


def backtest(samples: Samples, plan: Plan) -> Backtest:
    settings = plan.forest
    grid = settings.grid(samples, plan.cadence)
    edges = [round(share * len(samples.time)) for share in EDGES]
    parts = [(task.origins, _forecasts(task, plan)) for task in folds(grid, edges, settings)]
    if not parts:
        raise too_few_bins(settings)
    origins = np.concatenate([origins for origins, _ in parts])
    forecasts = {name: np.concatenate([each[name] for _, each in parts]) for name in parts[0][1]}
    truth = futures(grid.value, origins, settings.n_steps)
    return Backtest(grid, origins, truth, forecasts, grid.bins_before(plan.n_tuning))


def as_published(grid: Grid, n_lags: int) -> tuple[Floats, dict[str, Floats]]:
    """The next bin, and each lag's share of the importance, before and after smoothing.

    The smoothing is a trailing median, so it reaches no later bin. It removes brief dips such as transits.
    """
    smoothed = np.median(windows(grid.value, np.arange(len(grid.value)), _SMOOTHING_BINS), axis=1)
    forests = {"binned": _final_task(grid, 1).published(n_lags)}
    if np.count_nonzero(~np.isnan(np.diff(smoothed))) > 2 * MIN_ROWS:
        forests["smoothed"] = _final_task(replace(grid, value=smoothed), 1).published(n_lags)
    shares = {name: each.importance / (each.importance.sum() or 1) for name, each in forests.items()}
    return forests["binned"].predictions[0], shares


def _final_task(grid: Grid, n_steps: int) -> Task:
    return Task(grid, len(grid.value), grid.observed(0, len(grid.value))[-1:], n_steps)


def _forest(task: Task, plan: Plan) -> tuple[Floats, Floats, Floats]:
    return task.forest(plan.forest.n_lags, plan.forest.spike_side, plan.ridge.n_lags, plan.ridge.penalty)


def _forecasts(task: Task, plan: Plan) -> dict[str, Floats]:
    forecasts = {"persistence": task.persistence()}
    if not math.isnan(plan.period_days):
        forecasts["repeat-last-period"] = task.last_period(plan.period_days / plan.forest.bin_days)
    if plan.is_published:
        forecasts[RIDGE] = task.plain_ridge(plan.ridge.n_lags, plan.ridge.penalty)
        forecasts[FOREST] = task.published(plan.forest.n_lags).predictions
    else:
        forecasts[FOREST], forecasts[WITHOUT_TREES], forecasts[RIDGE] = _forest(task, plan)
    return forecasts


def _tuning_size(samples: Samples) -> int:
    """Half the samples, ending on a good one: whether the last were filled in is told by later ones."""
    return int(np.flatnonzero(samples.is_data[: round(TUNING_SHARE * len(samples.time))])[-1]) + 1


def _check_sizes(
    samples: Samples, cadence: float, horizon_days: float, bin_days: float | None, window_days: float | None
) -> None:
    longest = cadence * len(samples.time) / 4
    if horizon_days > longest:
        raise InputError(
            f"A forecast {horizon_days:.4g} d ahead cannot be back-tested on this curve. "
            f"Ask for at most {longest:.4g} d, a quarter of the time that it covers."
        )
    if (window_days or 0) > 2 * longest:
        raise InputError(f"The window is {window_days:g} d. Give at most {2 * longest:.4g}, half the curve.")
    if bin_days is not None:
        shortest = max(0.9 * cadence, horizon_days / MAX_STEPS, (window_days or 0) / MAX_LAGS)
        if bin_days < shortest * (1 - 1e-9):
            raise InputError(
                f"The bin is {bin_days:g} d. Give at least {max(shortest, cadence):.4g}: no less than the cadence, "
                f"with at most {MAX_LAGS} bins in the window and {MAX_STEPS} in the horizon."
            )
    if np.minimum(np.diff(samples.time) / cadence, MAX_LAGS + MAX_STEPS).sum() > _MAX_BINS:
        raise InputError(f"With its gaps the series spans over {_MAX_BINS:,} steps. Bin it or shorten it.")


def _notes(samples: Samples) -> tuple[str, ...]:
    counts = {
        "they lie on a line or a cubic, so they were interpolated, not measured": samples.is_fill.sum(),
        "they lie far outside the range of the earlier points": (~samples.is_data & ~samples.is_fill).sum(),
    }
    return tuple(f"Set aside {n:,} of {len(samples.time):,} points: {why}." for why, n in counts.items() if n)
