"""One star's figure: its light curve, its periodogram with the aliases marked, and its fold."""

import math
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from wvsdb.plots import star_numbers
from wvsdb.plots.star_numbers import PHASE_RANGE
from wvsdb.plots.style import literal
from wvsdb.science.lightcurve.curve import Band, PreparedCurve
from wvsdb.science.periods import FoldedFit, PeriodSolution
from wvsdb.science.periods.gls import MIN_TIMES, varies

BAND_COLOURS = ("#0072B2", "#D55E00")
ALIAS_STYLES = (("#009E73", "v"), ("#CC79A7", "s"), ("#E69F00", "D"))
MARK_STYLES = {
    "period": ("-", BAND_COLOURS[0]),
    "half of it": ("--", BAND_COLOURS[0]),
    "rival": (":", BAND_COLOURS[1]),
}
N_COLUMNS = 2000  # of a periodogram as drawn
SMALL = 8  # points


def _note(axes: Axes, text: str) -> None:
    axes.text(0.5, 0.5, text, ha="center", va="center", color="0.4", transform=axes.transAxes)
    axes.set(xticks=[], yticks=[])


def _draw_curve(axes: Axes, bands: list[Band], time_label: str) -> None:
    for band, colour in zip(bands, BAND_COLOURS, strict=False):
        axes.plot(band.time, band.mag, ".", color=colour, markersize=3, label=literal(band.name))
    axes.invert_yaxis()
    axes.set(xlabel=time_label, ylabel="magnitude")
    axes.legend(fontsize=SMALL, ncols=2, markerscale=3)


def _draw_periodogram(whole: Axes, zoom: Axes, band: Band, solution: PeriodSolution, period: float) -> None:
    found = star_numbers.marked_periodogram(band, solution, period, solution.rival_period, N_COLUMNS)
    if found is None:
        _note(whole, "no periodogram for this span of time")
        zoom.set_axis_off()
        return
    top = 1.08 * float(found.whole[1].max())
    for axes, envelope in ((whole, found.whole), (zoom, found.zoom)):
        if envelope is not None:
            axes.plot(*envelope, color="0.25", linewidth=0.6)
            axes.set(xlabel="frequency (cycles a day)", xlim=envelope[0][[0, -1]])
        for label, position in found.marks.items():
            style, colour = MARK_STYLES[label]
            axes.axvline(position, color=colour, linestyle=style, alpha=0.6, label=label, zorder=0)
        for (kind, positions), (colour, marker) in zip(found.aliases.items(), ALIAS_STYLES, strict=False):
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
    phase, mag, err = star_numbers.folded(band, period, epoch)
    axes.vlines(phase, mag - err, mag + err, color=colour, alpha=0.25, linewidth=0.6)
    axes.plot(phase, mag, ".", color=colour, markersize=3)
    if fit is not None and any(
        math.isclose(period / fit.period, ratio, rel_tol=1e-9) for ratio in (0.5, 1, 2)
    ):
        smooth = np.linspace(*PHASE_RANGE, 1500)
        axes.plot(smooth, fit(epoch + smooth * period), color="black", linewidth=1)
    axes.set(xlabel="phase", xlim=PHASE_RANGE, ylim=star_numbers.fold_limits(band, fit))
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
    bands = star_numbers.filled_bands(curve)
    figure = Figure(figsize=(10, 8))
    figure.suptitle(f"{literal(title)}\n{_summary(solution, period)}", fontsize=11)
    cells = figure.add_gridspec(
        3, 6, height_ratios=(3, 3, 4), left=0.08, right=0.98, top=0.91, bottom=0.07, hspace=0.42, wspace=1.3
    )
    if not bands:
        _note(figure.add_subplot(cells[:, :]), "no usable measurements")
        return figure
    _draw_curve(figure.add_subplot(cells[0, :]), bands, star_numbers.time_label(curve))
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
