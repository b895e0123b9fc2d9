"""Windows with gaps, made fit for a linear model by a Kalman filter.

An empty bin in a window holds its expectation given the data up to the origin, which is how a linear
model leaves an input out. Such a value is never a target, never scored and never reported.
"""

from dataclasses import dataclass

import numpy as np

from wvsdb.science.arrays import Floats, Ints
from wvsdb.science.forecast.grid import futures, windows
from wvsdb.science.forecast.linear import Ridge, lag_weights, robust_sigma
from wvsdb.science.kernels import kernel

_N_RECENT = 8  # bins that later data may still revise
_MAX_DRIFT = 5.0  # from the last value seen, in standard deviations
_MAX_VARIANCE = 4.0
_SPIKE_SIGMAS = 2.5
_PASSES = 2
_PENALTY = 500.0  # times the variance of a step's error


@dataclass(frozen=True, slots=True)
class Filtered:
    n_lags: int
    recent: Floats  # (bin, lag): the latest bins as they were known at each bin
    surprise: Floats  # the bin less its forecast one step ahead; NaN where it is empty

    def windows(self, origins: Ints) -> Floats:
        """(origin, lag), from nothing later than the origin."""
        n_older = self.n_lags - self.recent.shape[1]
        older = windows(self.recent[:, -1], origins, n_older + 1, self.recent[0, 0])
        return np.hstack((self.recent[origins], older[:, 1:]))


def filtered(value: Floats, rows: Ints, n_known: int, n_lags: int, spike_side: int) -> Filtered:
    """Fit a one-step autoregression at `rows` of the first `n_known` bins, and run it along all of `value`.

    `value` has a variance near 1. The fit starts with gaps at the last value seen, and is repeated.
    A jump with the sign `spike_side` (0: none) moves the state by at most a few times the usual surprise.
    """
    seen = np.flatnonzero(~np.isnan(value))
    held = value[seen[np.maximum(np.searchsorted(seen, np.arange(len(value)), "right") - 1, 0)]]
    past, targets = windows(held, rows, n_lags, held[0]), futures(value[:n_known], rows, 1)
    errors = targets - past[:, :1]
    recent, surprise = np.empty((len(value), min(_N_RECENT, n_lags))), np.full(len(value), np.nan)
    for _ in range(_PASSES):
        level = past.mean(axis=1, keepdims=True)
        variance = robust_sigma(errors, ~np.isnan(errors))[0] ** 2
        weights = Ridge(past - level, lag_weights(n_lags)).coefficients(
            targets - level, _PENALTY * variance, robust=bool(spike_side)
        )
        weights += (1 - weights.sum()) / n_lags
        errors = targets - past @ weights
        variance = max(robust_sigma(errors, ~np.isnan(errors))[0] ** 2, 1e-8)
        run_filter(value, held[0], weights[:, 0].copy(), variance, spike_side, recent, surprise)
        state = Filtered(n_lags, recent, surprise)
        past = state.windows(rows)
    return state


@kernel(fastmath={"reassoc", "contract"})
def run_filter(
    value: Floats,
    first: float,
    weights: Floats,
    variance: float,
    spike_side: int,
    recent: Floats,
    surprise: Floats,
) -> None:
    """Fill `recent` and `surprise`. `weights` are the autoregression's, and `variance` is its error's."""
    n_lags, n = len(weights), recent.shape[1]
    state = np.full(len(value) + n_lags, first)  # runs backwards, so that a window is a forward slice
    covariance, spread = np.zeros((n, n)), np.zeros(n)
    last, n_empty = first, 0
    for i in range(len(value)):
        now = len(value) - 1 - i
        expected, total, doubt = 0.0, 0.0, variance
        for lag in range(n_lags):
            expected += weights[lag] * state[np.uint64(now + 1 + lag)]
            total += state[np.uint64(now + 1 + lag)]
        for a in range(n):
            spread[a] = 0.0
            for b in range(n):
                spread[a] += covariance[a, b] * weights[b]
            doubt += weights[a] * spread[a]
        doubt = max(doubt, variance)
        shrink = min(1.0, _MAX_VARIANCE / doubt)
        doubt *= shrink
        for a in range(n - 1, 0, -1):
            for b in range(1, n):
                covariance[a, b] = shrink * covariance[a - 1, b - 1]
        for a in range(1, n):
            covariance[a, 0] = covariance[0, a] = shrink * spread[a - 1]
        covariance[0, 0] = doubt
        state[now] = min(max(expected, last - _MAX_DRIFT), last + _MAX_DRIFT)

        if np.isnan(value[i]):
            n_empty += 1
            if n_empty > n_lags // 2:  # too far to extrapolate: fade into the mean of the window
                state[now] = 0.8 * state[now + 1] + 0.2 * total / n_lags
        else:
            surprise[i] = value[i] - state[now]
            if n_empty <= n:  # after a long gap, a surprise is expected
                doubt *= max(1.0, spike_side * surprise[i] / (_SPIKE_SIGMAS * doubt**0.5))
            for a in range(n):
                spread[a] = covariance[a, 0]
            for a in range(n):
                state[now + a] += spread[a] / doubt * surprise[i]
                for b in range(n):
                    covariance[a, b] -= spread[a] * spread[b] / doubt
            last, n_empty = state[now], 0
        for a in range(n):
            recent[i, a] = state[now + a]
