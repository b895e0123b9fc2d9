"""Choose the bin, window and penalty by forward-in-time validation."""

import functools
import itertools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from wvsdb.errors import InputError
from wvsdb.science.arrays import Floats
from wvsdb.science.forecast.grid import Grid, Samples, binned
from wvsdb.science.forecast.models import MAX_LAGS, Task

_Choices = Mapping[str, Sequence[Any]]  # by the name of a setting
MAX_STEPS = 400
MIN_ROWS = 16  # to learn from
_VALIDATION_EDGES = (0.55, 0.7, 0.85, 1.0)
_MAX_ORIGINS = 1000  # in one fold
_BINS_A_SCALE = (40, 80, 20)
_WINDOW_SCALES = (2.5, 1.25, 5.0, 0.3)
_PENALTIES = (1e-2, 1e-4, 1e-3, 1e-1, 1.0, 10.0)


@dataclass(frozen=True, slots=True)
class Settings:
    horizon_days: float
    bin_days: float
    window_days: float
    penalty: float = _PENALTIES[0]  # of the plain ridge
    spike_side: int = 0  # if flares are kept out of the window, their sign: 1 in flux, -1 in magnitudes

    @property
    def n_steps(self) -> int:
        return max(1, math.ceil(self.horizon_days / self.bin_days - 1e-3))

    @property
    def n_lags(self) -> int:
        return min(max(2, round(self.window_days / self.bin_days)), MAX_LAGS)

    def grid(self, samples: Samples, cadence: float) -> Grid:
        return binned(samples, self.bin_days, cadence, MAX_LAGS + self.n_steps)


def folds(grid: Grid, edges: Sequence[int], settings: Settings) -> Iterator[Task]:
    """Between each two numbers of samples, forecasts by models that know only what came before."""
    for start, end in itertools.pairwise(map(grid.bins_before, edges)):
        origins = grid.observed(max(start - 1, 0), max(end - 1, 0))
        if len(origins) and len(grid.observed(0, start)) > MIN_ROWS:
            origins = origins[:: math.ceil((end - start) / _MAX_ORIGINS)]
            yield Task(grid, start, origins, settings.n_steps)


class Tuner:
    """Scores settings on `samples` alone. `scale_days` is the period, or a stand-in for one."""

    def __init__(self, samples: Samples, cadence: float, scale_days: float, horizon_days: float) -> None:
        self._samples, self._cadence = samples, cadence
        self._scale_days, self._horizon_days = scale_days, horizon_days
        self._folds = functools.cache(self._new_folds)

    def for_forest(self, bin_days: float | None, window_days: float | None, bright_side: int) -> Settings:
        """Judged by the autoregression under the forest, which is far quicker and decides most of the error."""
        bins = [bin_days] if bin_days else self._bins(window_days)
        windows = [window_days] if window_days else self._windows()
        start = Settings(self._horizon_days, bins[0], windows[0])
        choices: _Choices = {"window_days": windows, "bin_days": bins, "spike_side": [bright_side]}
        return self._search(
            start, choices, lambda task, each: task.robust_ridge(each.n_lags, each.spike_side)
        )

    def for_ridge(self, forest: Settings, window_days: float | None) -> Settings:
        """The baseline shares the forest's bins, and gets its own best window and penalty."""
        choices = {"penalty": _PENALTIES, "window_days": [window_days] if window_days else self._windows()}
        return self._search(forest, choices, lambda task, each: task.plain_ridge(each.n_lags, each.penalty))

    def _bins(self, window_days: float | None) -> list[float]:
        """Whole numbers of samples, within the limits on steps and lags."""
        shortest = max(self._horizon_days / MAX_STEPS, (window_days or 0) / MAX_LAGS)
        longest = min(self._horizon_days, (window_days or math.inf) / 2)
        low = math.ceil(shortest / self._cadence)
        high = min(int(longest / self._cadence), len(self._samples.time) // (4 * MIN_ROWS))
        counts = (math.ceil(self._scale_days / n / self._cadence) for n in _BINS_A_SCALE)
        return [self._cadence * count for count in dict.fromkeys(max(min(c, high), low) for c in counts)]

    def _windows(self) -> list[float]:
        longest = self._cadence * len(self._samples.time) / 3
        return list(dict.fromkeys(min(self._scale_days * scale, longest) for scale in _WINDOW_SCALES))

    def _search(
        self,
        best: Settings,
        choices: _Choices,
        model: Callable[[Task, Settings], Floats],
    ) -> Settings:
        """One setting at a time, keeping each change that lowers the error."""
        error = functools.cache(lambda settings: self._error(settings, model))
        for name, values in choices.items():
            best = min((best, *(replace(best, **{name: value}) for value in values)), key=error)
        if math.isinf(error(best)):
            raise too_few_bins(best)
        return best

    def _new_folds(self, bin_days: float) -> tuple[Grid, list[Task]]:
        shape = Settings(self._horizon_days, bin_days, math.nan)
        grid = shape.grid(self._samples, self._cadence)
        edges = [round(share * len(self._samples.time)) for share in _VALIDATION_EDGES]
        return grid, list(folds(grid, edges, shape))

    def _error(self, settings: Settings, model: Callable[[Task, Settings], Floats]) -> float:
        """Against one unbinned sample from each target bin, so that all bin sizes face the same test."""
        grid, tasks = self._folds(settings.bin_days)
        truth = np.append(np.where(self._samples.is_data, self._samples.value, np.nan), np.nan)
        total, n = 0.0, 0
        for task in tasks:
            steps = np.arange(1, settings.n_steps + 1)
            target = task.origins[:, None] + steps
            is_inside = target < len(grid.count)
            target = np.where(is_inside, target, 0)
            picked = grid.start[target] + steps % np.maximum(grid.count[target], 1)
            errors = model(task, settings) - truth[np.where(is_inside & (grid.count[target] > 0), picked, -1)]
            total, n = total + np.nansum(np.abs(errors)), n + int(np.isfinite(errors).sum())
        return total / n if n else math.inf


def too_few_bins(settings: Settings) -> InputError:
    return InputError(
        f"Bins of {settings.bin_days:.3g} d leave too few with data to learn from and to test on. "
        "Give a longer curve or a later origin, or a smaller bin."
    )
