"""One star's figure: its light curve, its periodogram with the aliases marked, and its fold."""

import math
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from wvsdb.plots.style import literal
from wvsdb.science.arrays import Floats, Floats32
from wvsdb.science.lightcurve.curve import Band, PreparedCurve
from wvsdb.science.periods import FoldedFit, PeriodSolution
from wvsdb.science.periods.adopt import MAX_PERIOD, MIN_PERIOD
from wvsdb.science.periods.aliases import alias_frequencies
from wvsdb.science.periods.checks import fits_grid_limit
from wvsdb.science.periods.gls import MIN_TIMES, varies
from wvsdb.science.periods.scan import make_grid, periodogram
from wvsdb.science.periods.series import has_wise_cadence

BAND_COLOURS = ("#0072B2", "#D55E00")
ALIAS_STYLES = (("#009E73", "v"), ("#CC79A7", "s"), ("#E69F00", "D"))
N_COLUMNS = 2000  # of a periodogram as drawn
ZOOM_PER_DAY = 0.02  # on each side of the peak: three six-month aliases
SMALL = 8  # points


def _note(axes: Axes, text: str) -> None:
    axes.text(0.5, 0.5, text, ha="center", va="center", color="0.4", transform=axes.transAxes)
    axes.set(xticks=[], yticks=[])


def _draw_curve(axes: Axes, bands: list[Band], flags: tuple[str, ...]) -> None:
    for band, colour in zip(bands, BAND_COLOURS, strict=False):
        axes.plot(band.time, band.mag, ".", color=colour, markersize=3, label=literal(band.name))
    axes.invert_yaxis()
    as_given = "relative_time" in flags or "no_position" in flags
    axes.set(xlabel="time as given (d)" if as_given else "BJD - 2400000.5", ylabel="magnitude")
    axes.legend(fontsize=SMALL, ncols=2, markerscale=3)


def _draw_envelope(axes: Axes, frequency: Floats, power: Floats32) -> None:
    """The highest power in each column, so that no peak is lost in drawing."""
    starts = np.arange(0, len(power), -(-len(power) // N_COLUMNS))
    axes.plot(frequency[starts], np.maximum.reduceat(power, starts), color="0.25", linewidth=0.6)
    axes.set(xlabel="frequency (cycles a day)", xlim=(frequency[0], frequency[-1]))


def _draw_periodogram(whole: Axes, zoom: Axes, band: Band, solution: PeriodSolution, period: float) -> None:
    time = band.time - band.time[0]
    # A binary varies twice in an orbit, so its peak and that peak's aliases are at twice its frequency.
    waves = 2 if solution.shape == "eclipsing" else 1
    peak = waves / solution.candidate_period
    shortest = min(MIN_PERIOD, 0.9 / peak) if peak > 0 else MIN_PERIOD
    if not fits_grid_limit(float(time[-1]), shortest) or time[-1] < MIN_PERIOD:
        _note(whole, "no periodogram for this span of time")
        zoom.set_axis_off()
        return
    grid = make_grid(float(time[-1]), shortest, MAX_PERIOD)
    frequency, power = grid.frequency, periodogram(time, band.mag, band.err, grid)
    peak = peak if peak > 0 else float(frequency[power.argmax()])
    near = np.abs(frequency - peak) < max(ZOOM_PER_DAY, 20 * grid.step)
    _draw_envelope(whole, frequency, power)
    if near.any():
        _draw_envelope(zoom, frequency[near], power[near])

    top = 1.08 * float(power.max())
    lines = [(1 / period, "period", "-", BAND_COLOURS[0])]
    lines += [(2 / period, "half of it", "--", BAND_COLOURS[0])] * (peak * period > 1.5)
    lines += [(1 / solution.rival_period, "rival", ":", BAND_COLOURS[1])]
    aliases = alias_frequencies(peak, has_wise_cadence(time))
    for axes in (whole, zoom):
        for position, label, style, colour in lines:
            if position > 0:
                axes.axvline(position, color=colour, linestyle=style, alpha=0.6, label=label, zorder=0)
        for (kind, positions), (colour, marker) in zip(aliases.items(), ALIAS_STYLES, strict=False):
            axes.plot(positions, [top] * len(positions), marker, color=colour, markersize=4, label=kind)
        axes.set_ylim(0, 1.08 * top)
    whole.set_ylabel("GLS power")
    whole.legend(
        fontsize=SMALL, ncols=6, loc="lower left", bbox_to_anchor=(0, 1), frameon=False, columnspacing=1
    )
    zoom.locator_params(axis="x", nbins=4)
    zoom.ticklabel_format(axis="x", useOffset=False)


def _draw_fold(
    axes: Axes, band: Band, fit: FoldedFit | None, period: float, epoch: float, colour: str
) -> None:
    phase = ((band.time - epoch) / period + 0.25) % 1 - 0.25
    phase, mag, err = np.append(phase, phase + 1), np.tile(band.mag, 2), np.tile(band.err, 2)
    axes.vlines(phase, mag - err, mag + err, color=colour, alpha=0.25, linewidth=0.6)
    axes.plot(phase, mag, ".", color=colour, markersize=3)
    if fit is not None and any(
        math.isclose(period / fit.period, ratio, rel_tol=1e-9) for ratio in (0.5, 1, 2)
    ):
        smooth = np.linspace(-0.25, 1.25, 1500)
        axes.plot(smooth, fit(epoch + smooth * period), color="black", linewidth=1)
    # A single wild frame would otherwise flatten the curve.
    low, high = np.quantile(band.mag, [0.01, 0.99], method="nearest")
    if fit is not None:
        low, high = min(low, fit.mag.min()), max(high, fit.mag.max())
    margin = 0.1 * (high - low) + float(np.median(band.err))
    axes.set(xlabel="phase", xlim=(-0.25, 1.25), ylim=(high + margin, low - margin))
    axes.set_ylabel(f"{literal(band.name)} (mag)")


def _summary(solution: PeriodSolution, period: float) -> str:
    if math.isnan(period):
        return "no period"
    if solution.verdict == "none":
        alarm = solution.false_alarm_probability
        return f"no significant period; folded at {period:.6g} d (false-alarm probability {alarm:.2g})"
    text = f"P = {period:.8g} ± {solution.period_err * period / solution.period:.1g} d"
    if not math.isclose(period, solution.period, rel_tol=1e-9):
        return f"{text}; the photometry alone gives {solution.period:.8g} d"
    text += f", {solution.verdict}"
    if solution.rival_kind:
        text += f"; rival {solution.rival_period:.7g} d ({solution.rival_kind})"
    if solution.second_period > 0:
        text += f"; second mode {solution.second_period:.7g} d"
    return text


def star_figure(
    curve: PreparedCurve, solution: PeriodSolution, title: str, period: float | None = None
) -> Figure:
    """The figure. `period` folds at another period, such as the double that the star's class calls for."""
    period = period if period is not None and period > 0 else solution.candidate_period
    bands = [band for band in (curve.first, curve.second) if band is not None and len(band.time)]
    figure = Figure(figsize=(10, 8))
    figure.suptitle(f"{literal(title)}\n{_summary(solution, period)}", fontsize=11)
    cells = figure.add_gridspec(
        3, 6, height_ratios=(3, 3, 4), left=0.08, right=0.98, top=0.91, bottom=0.07, hspace=0.42, wspace=1.3
    )
    if not bands:
        _note(figure.add_subplot(cells[:, :]), "no usable measurements")
        return figure
    _draw_curve(figure.add_subplot(cells[0, :]), bands, curve.flags)
    if varies(bands[0].time, bands[0].mag, MIN_TIMES):
        whole, zoom = figure.add_subplot(cells[1, :4]), figure.add_subplot(cells[1, 4:])
        _draw_periodogram(whole, zoom, bands[0], solution, period)
    if math.isnan(period):
        _note(figure.add_subplot(cells[2, :]), "no period to fold at")
        return figure
    epoch = solution.fit.epoch if solution.fit else float(bands[0].time[0])
    width = 6 // len(bands)
    for slot, (band, fit) in enumerate(zip(bands, (solution.fit, solution.fit2), strict=False)):
        axes = figure.add_subplot(cells[2, slot * width : (slot + 1) * width])
        _draw_fold(axes, band, fit, period, epoch, BAND_COLOURS[slot])
    return figure


def plot_star(
    curve: PreparedCurve, solution: PeriodSolution, title: str, path: Path, period: float | None = None
) -> None:
    """Save `star_figure` in the format that the path's suffix names."""
    star_figure(curve, solution, title, period).savefig(path, dpi=110)
