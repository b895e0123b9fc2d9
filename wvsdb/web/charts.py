"""Charts for `templates/chart.html.jinja`, which stretches them to any size but not their text and dots."""

import math
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from wvsdb.science.arrays import Floats

SIDE = 2000  # of the square that paths are drawn in


@dataclass(frozen=True, slots=True)
class Axis:
    start: float  # at the left or bottom
    end: float
    label: str
    n_ticks: int = 6  # at most

    def share(self, values: ArrayLike) -> Floats:
        return (np.asarray(values, np.float64) - self.start) / (self.end - self.start)

    @property
    def ticks(self) -> list[tuple[float, str]]:
        """Round values: how many per cent along the axis each lies, and its text."""
        low, high = sorted((self.start, self.end))
        least = (high - low) / self.n_ticks
        power = math.floor(math.log10(least))
        step = next(lead * 10.0**power for lead in (1, 2, 5, 10) if lead * 10.0**power >= least)
        places = max(-math.floor(math.log10(step) + 1e-9), 0)
        values = [step * count for count in range(math.ceil(low / step), math.floor(high / step) + 1)]
        return [(round(100 * float(self.share(value)), 2), f"{value:z.{places}f}") for value in values]


@dataclass(frozen=True, slots=True)
class Chart:
    title: str
    x: Axis
    y: Axis
    paths: list[tuple[str, str]] = field(default_factory=list)  # CSS classes, and SVG path data
    side: ClassVar[int] = SIDE

    def dots(self, style: str, x: ArrayLike, y: ArrayLike) -> None:
        """A dot beyond the top or bottom is drawn on that edge, faintly, so that none is lost from sight."""
        across, down = self._across(x), self._down(y)
        shown, inside = (across >= 0) & (across <= SIDE), (down >= 0) & (down <= SIDE)
        self._add(f"dots {style}", "M%d %dh0", np.c_[across, down][shown & inside])
        self._add(f"dots beyond {style}", "M%d %dh0", np.c_[across, down.clip(0, SIDE)][shown & ~inside])

    def uprights(self, style: str, x: ArrayLike, low: ArrayLike, high: ArrayLike) -> None:
        across = self._across(x)
        rows = np.c_[across, self._down(low).clip(0, SIDE), self._down(high).clip(0, SIDE)]
        self._add(style, "M%d %dV%d", rows[(across >= 0) & (across <= SIDE)])

    def line(self, style: str, x: ArrayLike, y: ArrayLike) -> None:
        points = np.c_[self._across(x), self._down(y).clip(0, SIDE)]
        self.paths.append((style, "M" + "%d %d " * len(points) % tuple(points.ravel().tolist())))

    def _across(self, x: ArrayLike) -> Floats:
        return np.rint(np.atleast_1d(self.x.share(x)) * SIDE)

    def _down(self, y: ArrayLike) -> Floats:
        return np.rint((1 - np.atleast_1d(self.y.share(y))) * SIDE)

    def _add(self, style: str, pattern: str, rows: Floats) -> None:
        if len(rows):
            self.paths.append((style, pattern * len(rows) % tuple(rows.ravel().tolist())))
