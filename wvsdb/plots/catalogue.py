"""Summary figures of a catalogue, from arrays with a value for each star. NaN is no value."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator
from numpy.typing import ArrayLike

from wvsdb.plots.style import colour, literal, numbers, panels
from wvsdb.science.arrays import Floats, Ints, Mask
from wvsdb.science.classes import TOP_LEVEL_CODES, UNKNOWN

_BINS_PER_DECADE = 20
_LOG_PERIOD_EDGES = np.arange(-2 * _BINS_PER_DECADE, 4 * _BINS_PER_DECADE + 1) / _BINS_PER_DECADE
_WIDEST_FIELD_DEG = 40


def period_counts(period_days: ArrayLike) -> Ints:
    """One class's stars in the bins of `period_histograms`. The counts of parts of a catalogue add up."""
    periods = numbers(period_days)
    logs = np.log10(periods[periods > 0]).clip(_LOG_PERIOD_EDGES[0], _LOG_PERIOD_EDGES[-1])
    return np.histogram(logs, len(_LOG_PERIOD_EDGES) - 1, (_LOG_PERIOD_EDGES[0], _LOG_PERIOD_EDGES[-1]))[0]


def sky_map(ra_deg: ArrayLike, dec_deg: ArrayLike, classes: ArrayLike) -> Figure:
    """The whole sky with east to the left, or just the field if the stars lie in a small one."""
    ra, dec = numbers(ra_deg), numbers(dec_deg)
    placed = np.isfinite(ra)
    figure = Figure(figsize=(8, 4.6), layout="constrained")
    # Measured from the first star, so that a field across RA 0 stays in one piece.
    first_ra = ra[placed][0] if placed.any() else 0
    field_ra = first_ra + (ra - first_ra + 180) % 360 - 180
    if placed.any() and max(np.ptp(field_ra[placed]), np.ptp(dec[placed])) < _WIDEST_FIELD_DEG:
        axes = figure.add_subplot(xlabel="Right ascension (deg)", ylabel="Declination (deg)")
        axes.set_aspect(1 / np.cos(np.radians(min(abs(dec[placed].mean()), 89))), "datalim")
        axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value % 360:.7g}"))
        axes.ticklabel_format(axis="y", useOffset=False)
        axes.invert_xaxis()
        x, y = field_ra, dec
    else:
        axes = figure.add_subplot(projection="mollweide", xlabel="Right ascension and declination (ICRS)")
        hours = np.arange(4, 24, 4)
        axes.set_xticks(np.radians(180 - 15 * hours), [f"{hour}h" for hour in hours])
        axes.set_yticks(np.radians([-60, -30, 0, 30, 60]))
        axes.grid(color="0.6", linewidth=0.4, alpha=0.6)
        axes.set_axisbelow(False)
        x, y = np.radians(180 - ra), np.radians(dec)
    _scatter(axes, x, y, classes, placed, "No star has a position")
    return figure


def period_amplitude(period_days: ArrayLike, amplitude_mag: ArrayLike, classes: ArrayLike) -> Figure:
    periods, amplitudes = numbers(period_days), numbers(amplitude_mag)
    figure = Figure(figsize=(8, 4.6), layout="constrained")
    axes = figure.add_subplot(xlabel="Period (d)", ylabel="Peak-to-peak amplitude (mag)")
    axes.set(xscale="log", yscale="log")
    _scatter(axes, periods, amplitudes, classes, (periods > 0) & (amplitudes > 0), "No star has a period")
    for axis, (low, high) in ((axes.xaxis, axes.get_xlim()), (axes.yaxis, axes.get_ylim())):
        _plain_numbers(axis, high / low)
    return figure


def period_histograms(counts: Mapping[str, Ints]) -> Figure:
    """A panel for each class, from its `period_counts`."""
    styles = [(code, shade) for code, shade in _in_order(counts) if counts[code].any()]
    figure, all_axes = panels(len(styles) or 1, size=(3.1, 2.3) if len(styles) > 1 else (6.2, 3.5))
    for axes in all_axes:
        axes.set(xlabel="Period (d)", ylabel="Stars")
    if not styles:
        _say(all_axes[0], "No star has a period")
    for axes, (code, shade) in zip(all_axes, styles, strict=False):
        filled = np.flatnonzero(counts[code])
        axes.stairs(counts[code], 10**_LOG_PERIOD_EDGES, fill=True, color=shade)
        low, high = 10 ** (_LOG_PERIOD_EDGES[[filled[0], filled[-1] + 1]] + [-0.2, 0.2])
        axes.set(xscale="log", xlim=(low, high), title=f"{literal(code)} ({counts[code].sum():,})")
        axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
        _plain_numbers(axes.xaxis, high / low)
    return figure


def _in_order(codes: Any) -> Iterator[tuple[str, Any]]:
    """The classes with their colours. A built-in class has the same one in every figure."""
    for index, code in enumerate([*TOP_LEVEL_CODES, *sorted(set(codes) - {*TOP_LEVEL_CODES, UNKNOWN})]):
        if code in codes:
            yield code, colour(index)
    if UNKNOWN in codes:
        yield UNKNOWN, "0.7"


def _scatter(axes: Axes, x: Floats, y: Floats, classes: ArrayLike, shown: Mask, if_none: str) -> None:
    codes = np.asarray(classes, str)
    size = float(np.clip(150 / np.sqrt(shown.sum() + 1), 1.2, 5))
    for code, shade in _in_order(set(codes[shown].tolist())):
        chosen = shown & (codes == code)
        # Rare classes lie on top of common ones.
        layer = 2 - chosen.sum() / shown.sum()
        axes.plot(x[chosen], y[chosen], "o", ms=size, mew=0, color=shade, label=literal(code), zorder=layer)
    if shown.any():
        axes.figure.legend(loc="outside right upper", markerscale=6 / size, handletextpad=0.1)
    else:
        _say(axes, if_none)


def _say(axes: Axes, text: str) -> None:
    axes.text(0.5, 0.6, text, transform=axes.transAxes, ha="center", color="0.4")


def _plain_numbers(axis: Any, span: float) -> None:
    """Label a logarithmic axis 0.2, 0.5, 1, ..., with fewer labels the more it spans."""
    leads = "1" if span > 300 else "13" if span > 30 else "125" if span > 6 else "12357"
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axis.set_minor_formatter(FuncFormatter(lambda value, _: f"{value:g}" if f"{value:e}"[0] in leads else ""))
