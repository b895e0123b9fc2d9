"""A forecast, its back-test, and the importance periodogram beside Lomb-Scargle and the autocorrelation."""

import math
import textwrap
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FormatStrFormatter

from wvsdb.science.arrays import Floats
from wvsdb.science.forecast.periodogram import Periodogram
from wvsdb.science.forecast.result import Forecast, History, Track, Trials

_DATA, _FORECAST, _ASIDE = "0.25", "tab:blue", "tab:red"
_MAX_POINTS = 30_000
_MAX_FREQUENCIES = 400_000


def plot_forecast(result: Forecast, path: Path) -> None:
    if result.periodogram is None:
        layout = [["history", "history"], ["forecast", "trials"]]
    else:
        layout = [["history", "importance"], ["forecast", "lomb_scargle"], ["trials", "autocorrelation"]]
        layout.append(["errors" if result.lag_importance is None else "published"] * 2)
    figure = Figure(figsize=(13, 2.7 * len(layout) + 1), layout="constrained")
    panels = figure.subplot_mosaic(layout)  # type: ignore[arg-type]
    period = "no period" if math.isnan(result.period_days) else f"period {result.period_days:.5g} d"
    title = f"{result.name or 'Forecast'}: {period}\n{textwrap.fill(result.statement, 150)}"
    figure.suptitle(title, fontsize=10, parse_math=False)

    _draw_history(panels["history"], result.history)
    _draw_forecast(panels["forecast"], result)
    for name in ("history", "forecast", "trials"):
        panels[name].set(xlabel=_time_title(result), ylabel="magnitude" if result.is_magnitude else "flux")
        panels[name].ticklabel_format(useOffset=False, style="plain")
    if result.periodogram is None:
        _draw_fold_trials(panels["trials"], result)
    elif result.trials:
        _draw_trials(panels["trials"], result.trials, result.horizon_days)
        _draw_periodograms(panels, result, result.periodogram)
        if result.lag_importance is None:
            _draw_errors(panels["errors"], result.trials, result.bin_days)
        else:
            _draw_lag_importance(panels["published"], result.lag_importance, result.bin_days)
    for name in ("history", "forecast", "trials") if result.is_magnitude else ():
        panels[name].invert_yaxis()
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=100)


def _time_title(result: Forecast) -> str:
    if result.clock.zero_jd is None:
        return "time (d)"
    return f"{'BJD' if result.clock.is_barycentric else 'JD'} - {result.clock.zero_jd:.10g}"


def _dots(axes: Axes, time: Floats, value: Floats, colour: str, label: str | None = None) -> None:
    step = len(time) // _MAX_POINTS + 1
    size = 2 if len(time) > 1000 else 4
    axes.plot(time[::step], value[::step], ".", color=colour, markersize=size, label=label, rasterized=True)


def _draw_history(axes: Axes, history: History) -> None:
    kept = history.is_data
    _dots(axes, history.time[kept], history.value[kept], _DATA)
    if not kept.all():
        axes.set_ylim(axes.get_ylim())
        _dots(axes, history.time[~kept], history.value[~kept], _ASIDE, "set aside")
        axes.legend(loc="upper left", fontsize=8)
    axes.set_title("Data", fontsize=10)


def _draw_track(axes: Axes, track: Track, colour: str, label: str) -> None:
    order = np.argsort(track.time)
    time, value, lower, upper = (each[order] for each in (track.time, track.value, track.lower, track.upper))
    if len(time) > 10 and np.diff(time).max() < 1.1 * np.median(np.diff(time)):
        axes.fill_between(time, lower, upper, color=colour, alpha=0.25, linewidth=0)
        axes.plot(time, value, color=colour, label=label)
    else:
        axes.vlines(time, lower, upper, color=colour, alpha=0.4)
        axes.plot(time, value, "o", color=colour, markersize=3, label=label)


def _draw_forecast(axes: Axes, result: Forecast) -> None:
    history = result.history
    if result.periodogram is not None:
        start = history.time[history.is_data][-1] - max(3 * result.horizon_days, result.window_days)
        shown = history.is_data & (history.time > start)
        _dots(axes, history.time[shown], history.value[shown], _DATA, "data")
    for track, colour in zip(result.tracks, (_FORECAST, "tab:orange"), strict=False):
        _draw_track(axes, track, colour, (track.band or "forecast").replace("$", r"\$").lstrip("_"))
    time = result.tracks[0].time
    for event in result.events:
        if time.min() <= event.time <= time.max():
            axes.axvspan(event.time - event.time_err_days, event.time + event.time_err_days, color="0.8")
            where = {"xycoords": ("data", "axes fraction"), "rotation": 90, "fontsize": 8, "ha": "right"}
            axes.annotate(event.kind, (event.time - event.time_err_days, 0.03), **where)  # type: ignore[arg-type]
    axes.locator_params("x", nbins=5)
    axes.set_title(f"Forecast, with {result.level:.0%} intervals", fontsize=10)
    axes.legend(fontsize=8)


def _draw_trials(axes: Axes, trials: Trials, horizon_days: float) -> None:
    track = trials.track
    steps = np.diff(track.time, prepend=track.time[0])
    gaps = np.flatnonzero(steps > 5 * np.median(steps))
    time, value, lower, upper = (
        np.insert(each, gaps, np.nan) for each in (track.time, track.value, track.lower, track.upper)
    )
    axes.fill_between(time, lower, upper, color=_FORECAST, alpha=0.25, linewidth=0)
    _dots(axes, track.time, trials.truth, _DATA)
    axes.plot(time, value, color=_FORECAST, linewidth=0.8)
    end = track.time[~np.isnan(trials.truth)][-1]
    axes.set_xlim(max(track.time[0], end - max(10 * horizon_days, 150 * np.median(steps))) - 1e-6, end)
    axes.set_title(f"The end of the back-test, {trials.description}", fontsize=10)


def _draw_fold_trials(axes: Axes, result: Forecast) -> None:
    if (trials := result.trials) is None:
        axes.set_axis_off()
        return
    place = trials.track.time
    if not math.isnan(result.period_days):
        place = (place - result.history.time[0]) / result.period_days % 1
        axes.set_xlabel("phase")
    axes.vlines(place, trials.track.lower, trials.track.upper, color=_FORECAST, alpha=0.3, label="interval")
    axes.plot(place, trials.track.value, "_", color=_FORECAST, label="forecast")
    _dots(axes, place, trials.truth, _DATA, "measured")
    axes.set_title(f"Back-test: each point {trials.description}", fontsize=10)
    axes.legend(fontsize=8)


def _draw_errors(axes: Axes, trials: Trials, bin_days: float) -> None:
    for name, errors in sorted(trials.errors_by_step.items(), key=lambda item: item[0] != "forest"):
        days = bin_days * np.arange(1, len(errors) + 1)
        axes.plot(days, errors, ".-", markersize=3, linewidth=2 if name == "forest" else 0.8, label=name)
    axes.set(xlabel="days ahead", ylabel="mean absolute error", ylim=(0, None))
    axes.set_title("Back-tested error", fontsize=10)
    axes.legend(fontsize=8, ncols=5, loc="lower right")


def _draw_lag_importance(axes: Axes, importance: dict[str, Floats], bin_days: float) -> None:
    for name, shares in importance.items():
        axes.semilogy(bin_days * np.arange(1, len(shares) + 1), np.maximum(shares, 1e-7), ".-", label=name)
    axes.legend(fontsize=8)
    axes.set(xlabel="lag (d)", ylabel="importance")
    axes.set_title("Importance against lag, one step ahead, as published", fontsize=10)


def _draw_periodograms(panels: dict[str, Axes], result: Forecast, periodogram: Periodogram) -> None:
    lags = periodogram.lag_days
    panels["importance"].plot(lags, periodogram.importance, color=_FORECAST)
    panels["importance"].plot(
        lags, periodogram.threshold, color=_ASIDE, linewidth=0.8, label="red noise, at most 2 %"
    )
    panels["importance"].legend(fontsize=8, loc="upper left")
    panels["lomb_scargle"].plot(*lomb_scargle(result.history, lags[0], lags[-1]), color=_DATA, linewidth=0.7)
    fine_lags = np.geomspace(lags[0], lags[-1], 4000)
    panels["autocorrelation"].plot(
        fine_lags, periodogram.autocorrelation(fine_lags), color=_DATA, linewidth=0.7
    )
    titles = {
        "importance": ("Importance periodogram", "lag (d)", "importance"),
        "lomb_scargle": ("Lomb-Scargle", "period (d)", "power"),
        "autocorrelation": ("Autocorrelation", "lag (d)", "correlation"),
    }
    for name, (title, across, up) in titles.items():
        panels[name].set(xscale="log", xlim=(lags[0], lags[-1]), xlabel=across, ylabel=up)
        panels[name].set_title(title, fontsize=10)
        panels[name].xaxis.set_major_formatter(FormatStrFormatter("%g"))
        if not math.isnan(periodogram.period_days):
            panels[name].axvline(periodogram.period_days, color="tab:green", linestyle=":", zorder=0)


def lomb_scargle(history: History, shortest_days: float, longest_days: float) -> tuple[Floats, Floats]:
    """Periods and astropy's power, of the points that are data."""
    from astropy.timeseries import LombScargle

    time, value = history.time[history.is_data], history.value[history.is_data]
    step = 0.2 / np.ptp(time)
    frequency = 1 / longest_days + step * np.arange(min(1 / shortest_days / step, _MAX_FREQUENCIES))
    return 1 / frequency, LombScargle(time, value).power(frequency, assume_regular_frequency=True)
