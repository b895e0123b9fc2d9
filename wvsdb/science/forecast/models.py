"""Forecasters. Each learns from a grid's first bins, and forecasts from later origins: (origin, step)."""

import functools
from dataclasses import replace

import numpy as np

from wvsdb.science.arrays import Floats, Ints
from wvsdb.science.forecast.filtering import Filtered, filtered
from wvsdb.science.forecast.grid import Grid, futures, windows
from wvsdb.science.forecast.linear import Ridge, lag_weights, robust_sigma
from wvsdb.science.forecast.trees import Grown, Recipe, fit_predict

MAX_LAGS = 400
MAX_ROWS = 5000  # the latest, to learn from
_FIRST_ROW = 40  # earlier windows are mostly empty
_ROBUST_PENALTIES = (300.0, 2000.0)  # times the variance of a step's error; the two fits are averaged
_LATE_WEIGHT, _LEVEL_WEIGHT = 0.05, 0.01
_RESIDUAL_RECIPE = Recipe(n_trees=48, input_share=0.3, min_leaf=12, max_depth=7, max_draws=2000, n_levels=32)
_PUBLISHED_RECIPE = Recipe(
    n_trees=50, input_share=1.0, min_leaf=1, max_depth=24, max_draws=2000, n_levels=255
)
_RESIDUAL_SIGMAS = 2.0
_FOREST_WEIGHT = 0.5
_N_FOREST_LAGS = 16


class Task:
    """Forecasts from `origins`, by models that know the first `n_known` bins and each origin's own past."""

    def __init__(self, grid: Grid, n_known: int, origins: Ints, n_steps: int) -> None:
        self.origins, self.n_steps = origins, n_steps
        known = grid.observed(0, n_known - 1)
        rows = known[min(_FIRST_ROW, len(known) // 4) :][-MAX_ROWS:]
        self._centre, self._scale = float(grid.value[rows].mean()), float(grid.value[rows].std()) or 1.0
        self._late = grid.late[np.concatenate((rows, origins))] / self._scale
        # Private methods work in standard deviations, count bins from `first`, and give the rows, then the origins.
        first = max(int(rows[0]) - MAX_LAGS, 0)
        self._value = (grid.value[first : max(n_known, int(origins[-1]) + 1)] - self._centre) / self._scale
        self._n_known, self._rows, self._origins = n_known - first, rows - first, origins - first
        self._n, self._both = len(rows), np.concatenate((self._rows, self._origins))
        self._targets = futures(self._value[: self._n_known], self._rows, n_steps)
        self._filter = functools.cache(self._new_filter)

    def persistence(self) -> Floats:
        return self._restored(np.repeat(self._value[self._origins, None], self.n_steps, axis=1))

    def last_period(self, period_bins: float) -> Floats:
        """The value a whole number of periods earlier, or the origin's where that was not observed."""
        steps = np.arange(1, self.n_steps + 1)
        at = self._origins[:, None] + np.minimum(steps - period_bins * np.ceil(steps / period_bins), 0)
        earlier = np.interp(at, np.arange(len(self._value)), self._value, left=np.nan)
        return self._restored(np.where(np.isnan(earlier), self._value[self._origins, None], earlier))

    def plain_ridge(self, n_lags: int, penalty: float) -> Floats:
        """Least squares on the window, with an intercept and one penalty for all lags and steps."""
        return self._restored(self._plain_ridge(n_lags, penalty)[self._n :])

    def robust_ridge(self, n_lags: int, spike_side: int) -> Floats:
        return self._restored(self._robust_ridge(n_lags, spike_side)[self._n :])

    def published(self, n_lags: int) -> Grown:
        """Davenport's forest: the raw values in the window predict the next one."""
        usable = ~np.isnan(self._targets[:, 0])
        target = self._targets[usable, :1]
        past, queries = (windows(self._value, each, n_lags) for each in (self._rows[usable], self._origins))
        return fit_predict(past, target[:, 0], self._restored(target), queries, _PUBLISHED_RECIPE)

    def forest(
        self, n_lags: int, spike_side: int, ridge_lags: int, ridge_penalty: float
    ) -> tuple[Floats, Floats, Floats]:
        """The forecast, the blend of autoregressions that its trees correct, and the plain ridge in that.

        The plain ridge's share grows to a half at the last step, where the two err most differently.
        """
        plain = self._plain_ridge(ridge_lags, ridge_penalty)
        share = 0.5 * np.sqrt(np.arange(self.n_steps) / self.n_steps)
        linear = share * plain + (1 - share) * self._robust_ridge(n_lags, spike_side)
        corrected = linear[self._n :] + _FOREST_WEIGHT * self._correction(
            linear, self._filter(n_lags, spike_side)
        )
        return self._restored(corrected), self._restored(linear[self._n :]), self._restored(plain[self._n :])

    def _correction(self, linear: Floats, state: Filtered) -> Floats:
        """What forests expect the errors of `linear` to be.

        Neighbouring steps share a forest: its trees split on their mean error, and a leaf holds each
        step's own. The bands double in width, so the cost grows with the logarithm of the horizon.
        """
        n = self._n
        errors = self._targets - linear[:n]
        seen = ~np.isnan(errors)
        limit = _RESIDUAL_SIGMAS * robust_sigma(errors, seen)
        errors = np.clip(errors, -limit, limit)
        past = state.windows(self._both)
        now, level = past[:, :1], past.mean(axis=1, keepdims=True)
        lags = np.unique(np.geomspace(1, state.n_lags - 1, _N_FOREST_LAGS).astype(np.int64))
        shared = np.hstack((now - past[:, lags], windows(state.surprise, self._both, 3), self._late))
        correction = np.zeros((len(self._origins), self.n_steps))
        for power in range(self.n_steps.bit_length()):
            band = slice(2**power - 1, 2 ** (power + 1) - 1)
            ahead = linear[:, band].mean(axis=1, keepdims=True)
            inputs = np.hstack((shared, now - level, ahead - now, ahead - level))
            if (usable := seen[:, band].any(axis=1)).any():
                outputs = errors[usable, band]
                # Errors far ahead are shared by many neighbouring rows, so a leaf needs more of them.
                recipe = replace(_RESIDUAL_RECIPE, min_leaf=_RESIDUAL_RECIPE.min_leaf + 4 * 2**power)
                correction[:, band] = fit_predict(
                    inputs[:n][usable], np.nanmean(outputs, axis=1), outputs, inputs[n:], recipe
                ).predictions
        return correction

    def _new_filter(self, n_lags: int, spike_side: int) -> Filtered:
        return filtered(self._value, self._rows, self._n_known, n_lags, spike_side)

    def _plain_ridge(self, n_lags: int, penalty: float) -> Floats:
        inputs = np.column_stack((self._filter(n_lags, 0).windows(self._both), np.ones(len(self._both))))
        ridge = Ridge(inputs[: self._n], np.append(np.ones(n_lags), 1e-4))
        return inputs @ ridge.coefficients(self._targets, penalty * self._n)

    def _robust_ridge(self, n_lags: int, spike_side: int) -> Floats:
        """Huber's loss, the end of the last bin as an input, and for each step a penalty as large as its noise."""
        past = self._filter(n_lags, spike_side).windows(self._both)
        level = past.mean(axis=1, keepdims=True)
        limit = 4 * robust_sigma(self._late[: self._n], self._late[: self._n] != 0)
        spike = self._value[self._both, None] - past[:, :1]
        inputs = np.hstack((past - level, np.clip(self._late, -limit, limit), spike, level))
        weights = np.append(lag_weights(n_lags), (_LATE_WEIGHT, _LATE_WEIGHT, _LATE_WEIGHT, _LEVEL_WEIGHT))
        ridge, targets = Ridge(inputs[: self._n], weights), self._targets - level[: self._n]
        rough = targets - inputs[: self._n] @ ridge.coefficients(targets, 1e-3 * self._n)
        # Errors in the sample understate the noise, the more as the lags approach the rows in number.
        variance = robust_sigma(rough, ~np.isnan(rough)) ** 2 * (1 + n_lags / self._n) ** 2
        fits = [ridge.coefficients(targets, each * variance, robust=True) for each in _ROBUST_PENALTIES]
        forecasts: Floats = level + inputs @ np.mean(fits, axis=0)
        return forecasts

    def _restored(self, value: Floats) -> Floats:
        return self._centre + self._scale * value
