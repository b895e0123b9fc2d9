"""The look that the report's figures share."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullLocator

from wvsdb.science.arrays import Floats

# Okabe and Ito's colours, which stay distinct with colour blindness, and then some more.
_COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#D55E00", "#56B4E9", "#7B3294", "#8C6D31", "#555555")
STYLE: dict[Any, Any] = {
    "font.size": 9,
    "axes.titlesize": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "pdf.fonttype": 42,  # journals refuse Type 3 fonts
}


def colour(index: int) -> Any:
    return _COLOURS[index] if index < len(_COLOURS) else colormaps["tab20"](index % 20)


def literal(text: str) -> str:
    """A user's text, with nothing that matplotlib would read as mathematics."""
    return text.replace("$", r"\$")


def numbers(values: Any) -> Floats:
    """Results as an array, with NaN for None."""
    return np.array(values, np.float64)


def panels(count: int, columns: int = 3, size: tuple[float, float] = (3.1, 2.6)) -> tuple[Figure, list[Axes]]:
    """A figure with `count` panels, each about `size` inches."""
    columns = min(columns, count)
    rows = math.ceil(count / columns)
    figure = Figure(figsize=(size[0] * columns, size[1] * rows), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, place + 1) for place in range(count)]


def plain_log_ticks(axes: Axes) -> None:
    """Label logarithmic axes 0.2, 0.5, 1 and so on, without powers of ten."""
    for axis in (axes.xaxis, axes.yaxis):
        if axis.get_scale() == "log":
            low, high = sorted(axis.get_view_interval())
            axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 200 * low else (1,)))
            axis.set_major_formatter("{x:g}")
            axis.set_minor_locator(NullLocator())


def heat_map(axes: Axes, values: Floats, rows: Sequence[str], columns: Sequence[str], **options: Any) -> Any:
    axes.set_yticks(range(len(rows)), map(literal, rows))
    axes.set_xticks(range(len(columns)), map(literal, columns))
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    return axes.imshow(values, aspect="auto", interpolation="nearest", **options)


def write_in_cell(axes: Axes, row: int, column: int, text: str, is_dark: bool | np.bool_) -> None:
    axes.text(column, row, text, ha="center", va="center", fontsize=8, color="white" if is_dark else "black")
