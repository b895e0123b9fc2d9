"""The completeness map: for each class, the share recovered by amplitude against magnitude and period."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from wvsdb.science.simulate.recovery import EDGES, RecoveryMap

_AXIS_TITLES = {"w1_mag": "W1 (mag)", "period_days": "period (d)"}
_FEW_STARS = 5


def _draw_panel(
    axes: Axes, recovery: RecoveryMap, class_code: str, axis: str, colours: ScalarMappable
) -> None:
    injected, _, recovered = recovery.counts(class_code, "amplitude_mag", axis)
    if not injected.any():
        axes.set_axis_off()
        return
    share = recovered / np.maximum(injected, 1)
    opacity = np.select([injected >= _FEW_STARS, injected > 0], [1.0, 0.35], 0.0)
    image = colours.to_rgba(share)
    image[..., 3] = opacity
    axes.imshow(image, origin="lower", aspect="auto", extent=(0, share.shape[1], 0, share.shape[0]))
    for row, column in zip(*np.nonzero(injected), strict=True):
        ink = "white" if share[row, column] < 0.5 and opacity[row, column] == 1 else "black"
        text = f"{recovered[row, column]}\n{injected[row, column]}"
        axes.text(column + 0.5, row + 0.5, text, ha="center", va="center", size=7, color=ink, linespacing=1)
    for ticks, edges in ((axes.xaxis, EDGES[axis]), (axes.yaxis, EDGES["amplitude_mag"])):
        ticks.set_ticks(range(len(edges)), [f"{edge:g}" for edge in edges], size=7)
    rows, columns = np.nonzero(injected)
    axes.set(xlim=(columns.min(), columns.max() + 1), ylim=(rows.min(), rows.max() + 1))
    axes.set(xlabel=_AXIS_TITLES[axis], ylabel=f"{class_code}\namplitude (mag)")


def plot_recovery(recovery: RecoveryMap, title: str, path: Path) -> None:
    figure = Figure(figsize=(11, 1 + 2.3 * len(recovery.classes)), layout="constrained")
    grid = figure.subplots(len(recovery.classes), len(_AXIS_TITLES), squeeze=False)
    colours = ScalarMappable(Normalize(0, 1), "viridis")
    for row, class_code in zip(grid, recovery.classes, strict=True):
        for axes, axis in zip(row, _AXIS_TITLES, strict=True):
            _draw_panel(axes, recovery, class_code, axis, colours)
    label = f"Share recovered. A cell shows recovered over injected; it is pale with under {_FEW_STARS} stars"
    figure.colorbar(colours, ax=grid[0], location="top", aspect=70, label=label)
    figure.suptitle(title)
    figure.savefig(path, dpi=130)
