"""Rolling back-tests on a grid, and intervals from the errors known at the time."""

import math
from dataclasses import dataclass

import numpy as np

from wvsdb.science.arrays import Floats, Ints
from wvsdb.science.forecast.grid import Grid
from wvsdb.science.forecast.result import Skill, Track, Trials

FOREST, WITHOUT_TREES = "forest", "without trees"
# Shares of the samples at which the models are refitted. The folds before TUNING_SHARE only seed the intervals.
EDGES = (0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0)
TUNING_SHARE = 0.5
_RECALIBRATIONS = 60  # of the intervals, over the length of the grid


@dataclass(frozen=True, slots=True)
class Backtest:
    """Arrays are (origin, step). The truth is NaN where the target bin is empty."""

    grid: Grid
    origins: Ints
    truth: Floats
    forecasts: dict[str, Floats]
    first_scored: int  # the first bin that tuning never saw

    def half_widths(self, now: int, level: float) -> Floats:
        """For each step, the size that `level` of the forest's errors stayed within, as known in bin `now`."""
        n_origins = int(np.searchsorted(self.origins, now))
        targets = self.origins[:n_origins, None] + np.arange(1, self.truth.shape[1] + 1)
        errors = np.abs(self.forecasts[FOREST][:n_origins] - self.truth[:n_origins])
        errors = np.sort(np.where(targets <= now, errors, np.nan), axis=0)
        counts = np.count_nonzero(~np.isnan(errors), axis=0)
        if not counts.any():
            return np.full(len(counts), np.nan)
        # The conformal rank: the next error is one more draw among these.
        ranks = np.minimum(np.ceil(level * (counts + 1)).astype(np.int64), counts) - 1
        widths: Floats = errors[ranks, np.arange(len(counts))]
        return np.where(counts > 0, widths, np.nanmax(widths))

    def scored(self, level: float) -> tuple[Skill, Trials] | None:
        rows = np.flatnonzero(self.origins >= self.first_scored)
        truth = self.truth[rows]
        seen = ~np.isnan(truth)
        if not seen[:, 0].any():
            return None
        block = (self.origins[rows] - self.first_scored) * _RECALIBRATIONS // len(self.grid.value)
        parts = np.split(rows, np.flatnonzero(np.diff(block)) + 1)
        widths = np.repeat(
            [self.half_widths(self.origins[part[0]], level) for part in parts], list(map(len, parts)), axis=0
        )
        errors = {name: np.abs(values[rows] - truth) for name, values in self.forecasts.items()}
        means = {name: float(each[seen].mean()) for name, each in errors.items()}
        counts = np.where(seen.any(axis=0), seen.sum(axis=0), np.nan)
        by_step = {name: np.nansum(each, axis=0) / counts for name, each in errors.items()}
        skill = Skill(
            n_forecasts=int(seen.sum()),
            error=means.pop(FOREST),
            error_without_trees=means.pop(WITHOUT_TREES, math.nan),
            baseline_errors=means,
            coverage=float((errors[FOREST] <= widths)[seen].mean()),
            first_step_errors={name: float(each[0]) for name, each in by_step.items()},
        )
        step = int(np.flatnonzero(seen.any(axis=0))[-1])
        reach_days = (step + 1) * self.grid.bin_days
        value, width = self.forecasts[FOREST][rows, step], widths[:, step]
        track = Track(
            None, self.grid.time[self.origins[rows]] + reach_days, value, value - width, value + width
        )
        return skill, Trials(f"{reach_days:.3g} d ahead", track, truth[:, step], by_step)
