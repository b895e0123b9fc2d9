"""Completeness: inject known stars at real stars' times, and count how many come back right."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from wvsdb.science.classes import TOP_LEVEL_CODES
from wvsdb.science.classification import Decision
from wvsdb.science.lightcurve.curve import WISE, LightCurve
from wvsdb.science.simulate.cadence import Cadence, Span, in_span
from wvsdb.science.simulate.field import Truth

# Edges of the bins of each of a truth's numbers. Values beyond them fall in the end bins.
EDGES = {
    "w1_mag": np.arange(2.0, 18.1, 1),
    "amplitude_mag": np.array([0, 0.025, 0.05, 0.1, 0.2, 0.4, 0.8, 1.6, 16]),
    "period_days": np.array([0.03, 0.1, 0.2, 0.3, 0.5, 1, 2, 5, 10, 30, 100, 300, 1000]),
}
NO_BIN = -1  # the period of an aperiodic source
# The six-month aliases are 0.0055 cycles a day away, and the yearly ones half that.
_FREQUENCY_TOLERANCE_PER_DAY = 0.001
_PERIOD_TOLERANCE = 0.05  # which is the tighter past 50 d


def host_cadence(host: LightCurve, span: Span) -> Cadence:
    """A stored star's WISE frames, good and bad alike: the simulator spoils its own share of them."""
    rows = next(series.exposures for series in host.series if series.survey == WISE)
    mjd, first = np.unique(rows["mjd"], return_index=True)
    kept = in_span(mjd, span)
    return Cadence(mjd[kept], rows["frame"][first][kept].astype(np.int64))


def is_right_period(found_days: float, truth: Truth) -> bool:
    """Half or twice the period is wrong; either mode of a double-mode star is right."""
    return any(
        abs(1 / found_days - 1 / true_days) < min(_FREQUENCY_TOLERANCE_PER_DAY, _PERIOD_TOLERANCE / true_days)
        for true_days in (truth.period_days, truth.second_period_days)
        if not math.isnan(true_days)
    )


@dataclass(frozen=True, slots=True)
class Recovery:
    """How the stars of a class fared, in all or within one bin."""

    class_code: str
    axis: str | None  # a key of EDGES
    low: float | None
    high: float | None
    injected: int
    right_class: int
    recovered: int  # right class and, if the class has one, right period

    @property
    def share(self) -> float:
        return self.recovered / self.injected

    @property
    def share_interval(self) -> tuple[float, float]:
        """Wilson's 68 % interval, which stays honest at 0 and 100 %."""
        n = self.injected
        centre = (self.recovered + 0.5) / (n + 1)
        half_width = math.sqrt(self.recovered * (n - self.recovered) / n + 0.25) / (n + 1)
        return centre - half_width, centre + half_width


@dataclass
class RecoveryMap:
    """Counts of (injected, right class, recovered) in cells of class, magnitude, amplitude and period."""

    cells: Counter[tuple[str, tuple[int, ...], int]] = field(default_factory=Counter)

    def add(self, truth: Truth, decision: Decision) -> bool:
        """Count one star, and say whether it was recovered."""
        is_right_class = decision.class_code == truth.class_code
        is_recovered = is_right_class and (
            math.isnan(truth.period_days) or is_right_period(decision.period_days, truth)
        )
        values = (getattr(truth, axis) for axis in EDGES)
        bins = tuple(
            NO_BIN if math.isnan(value) else int(np.searchsorted(edges[1:-1], value, "right"))
            for value, edges in zip(values, EDGES.values(), strict=True)
        )
        self.cells[truth.class_code, bins, is_right_class + is_recovered] += 1
        return is_recovered

    @property
    def classes(self) -> list[str]:
        present = {code for code, _, _ in self.cells}
        return [code for code in TOP_LEVEL_CODES if code in present]

    def counts(self, class_code: str, *axes: str) -> np.ndarray:
        """(injected | right class | recovered, a bin of each of `axes`), summed over the other axes."""
        places = [list(EDGES).index(axis) for axis in axes]
        counts = np.zeros((3, *(len(EDGES[axis]) - 1 for axis in axes)), np.int64)
        for (code, bins, n_right), n_stars in self.cells.items():
            cell = tuple(bins[place] for place in places)
            if code == class_code and NO_BIN not in cell:
                for level in range(n_right + 1):
                    counts[(level, *cell)] += n_stars
        return counts

    def by_class(self) -> list[Recovery]:
        return [Recovery(code, None, None, None, *self.counts(code).tolist()) for code in self.classes]

    def by_bin(self) -> Iterator[Recovery]:
        for code in self.classes:
            for axis, edges in EDGES.items():
                for index, counts in enumerate(self.counts(code, axis).T.tolist()):
                    if counts[0]:
                        yield Recovery(code, axis, float(edges[index]), float(edges[index + 1]), *counts)
