"""Figures of the labelled stars and their features."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from wvsdb.plots.style import colour, heat_map, literal, numbers, panels, plain_log_ticks, write_in_cell
from wvsdb.science.arrays import Floats
from wvsdb.science.features import FEATURE_INDEX, FEATURES
from wvsdb.science.learning.evaluation import BRIGHT_W1_MAG, LabelledStar, Results

_MOST_POINTS = 6_000
_MOST_FEATURES = 25


def magnitudes(training: Sequence[LabelledStar], test: Sequence[LabelledStar]) -> Figure | None:
    every = _values([*training, *test], "mean_mag")
    if not np.isfinite(every).any():
        return None
    figure, (axes,) = panels(1, size=(5.5, 3.2))
    bins = np.histogram_bin_edges(every[np.isfinite(every)], 30)
    bright = [star for star in test if star.measurement["w1_mag"] <= BRIGHT_W1_MAG]
    groups = {"training": training, "test": test, f"test, W1 ≤ {BRIGHT_W1_MAG:g}": bright}
    for index, (name, stars) in enumerate(groups.items()):
        if stars:
            counts = np.histogram(_values(stars, "mean_mag"), bins)[0]
            look: dict[str, Any] = {"fill": True, "alpha": 0.4} if stars is bright else {"linewidth": 1.5}
            axes.stairs(counts, bins, color=colour(index), label=f"{name} ({len(stars):,})", **look)
    is_wise = np.isfinite(_values(test, "w1_mag")).all()
    axes.set(xlabel="mean W1 [mag]" if is_wise else "mean magnitude", ylabel="stars", yscale="log")
    plain_log_ticks(axes)
    figure.legend(loc="outside upper center", ncols=3)
    return figure


def periods(stars: Sequence[LabelledStar], classes: Sequence[str]) -> Figure | None:
    stars = [star for star in stars if star.period_days > 0]
    if not stars:
        return None
    figure, both = panels(2, size=(4.6, 4.0))
    listed = numbers([star.period_days for star in stars])
    ends = np.array([listed.min() / 1.2, listed.max() * 1.2])
    titles = {"gls_period_days": "Lomb-Scargle peak", "period_days": "best period of the photometry"}
    for axes, (name, title) in zip(both, titles.items(), strict=True):
        axes.plot(ends, ends, "-", ends, ends / 2, "--", color="0.6", linewidth=0.7, zorder=0)
        _scatter(axes, stars, classes, listed, _values(stars, name))
        axes.set(xscale="log", yscale="log", xlabel="literature period [d]", ylabel=f"{title} [d]")
        plain_log_ticks(axes)
    _class_legend(figure, both[0])
    return figure


def feature_planes(
    stars: Sequence[LabelledStar], classes: Sequence[str], ranked: Sequence[str]
) -> Figure | None:
    """The model's period against each of its six most important other features."""
    period = "cycle_days" if "cycle_days" in ranked else "gls_period_days"
    others = [name for name in ranked if not name.endswith("_days")][:6]
    if not others:
        return None
    figure, grid = panels(len(others), size=(3.2, 2.8))
    x = _values(stars, period)
    for axes, name in zip(grid, others, strict=True):
        y = _values(stars, name)
        _scatter(axes, stars, classes, x, y)
        axes.set(**_axis("x", period, x), **_axis("y", name, y))
        plain_log_ticks(axes)
    _class_legend(figure, grid[0])
    return figure


def correlations(results: Results, ranked: Sequence[str]) -> Figure:
    everything = results["model"]["features"]
    names = [name for name in everything if name in ranked[:_MOST_FEATURES]]
    places = [everything.index(name) for name in names]
    values = numbers(results["correlations"])[np.ix_(places, places)]
    figure, (axes,) = panels(1, size=(4.3 + 0.17 * len(names), 3.3 + 0.17 * len(names)))
    image = heat_map(axes, values, names, names, cmap="RdBu_r", vmin=-1, vmax=1)
    axes.tick_params("x", rotation=90)
    figure.colorbar(image, label="Pearson correlation", shrink=0.8)
    for (row, column), value in np.ndenumerate(values):
        if len(names) <= 10 and np.isfinite(value):
            write_in_cell(axes, row, column, f"{value:z.2f}", abs(value) > 0.6)
    return figure


def importance(results: Results, ranked: Sequence[str]) -> Figure:
    names, classes = ranked[:_MOST_FEATURES], results["model"]["classes"]
    values = numbers([[results["importance"][name][code] for code in classes] for name in names])
    figure, (axes,) = panels(1, size=(2.8 + 0.6 * len(classes), 0.9 + 0.25 * len(names)))
    heat_map(axes, values, names, classes, cmap="Blues", vmin=0, vmax=100)
    axes.xaxis.tick_top()
    axes.set_xlabel("importance, 0 to 100")
    for (row, column), value in np.ndenumerate(values):
        write_in_cell(axes, row, column, f"{value:.0f}", value > 60)
    return figure


def _values(stars: Sequence[LabelledStar], name: str) -> Floats:
    return numbers([star.measurement[name] for star in stars])


def _axis(axis: str, name: str, values: Floats) -> dict[str, object]:
    """A label, and a scale and limits on which a few outliers do not hide the rest."""
    unit = FEATURES[FEATURE_INDEX[name]].unit
    settings: dict[str, object] = {f"{axis}label": f"{name} [{unit}]" if unit else name}
    known = values[np.isfinite(values)]
    low, middle, high = np.percentile(known, [0.5, 50, 99.5]) if len(known) else (0, 0, 0)
    if low > 0 and (unit == "d" or high - middle > 4 * (middle - low)):
        settings |= {f"{axis}scale": "log", f"{axis}lim": (low / 1.2, high * 1.2)}
    elif high > low:
        settings[f"{axis}lim"] = (low - (high - low) / 20, high + (high - low) / 20)
    return settings


def _scatter(axes: Axes, stars: Sequence[LabelledStar], classes: Sequence[str], x: Floats, y: Floats) -> None:
    """Points in a random order, so that no class hides another."""
    shown = np.random.default_rng(0).permutation(len(stars))[:_MOST_POINTS]
    colours = [colour(classes.index(stars[star].class_code)) for star in shown]
    size = 3 if len(shown) > 1000 else 10
    axes.scatter(x[shown], y[shown], size, colours, linewidths=0, alpha=0.7, rasterized=True)
    for index, code in enumerate(classes):
        axes.plot([], [], "o", color=colour(index), markersize=5, label=literal(code))


def _class_legend(figure: Figure, axes: Axes) -> None:
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=9)
