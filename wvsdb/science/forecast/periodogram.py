"""The importance periodogram: which lags a forest uses to see far ahead, against what red noise gives.

A forest that looks h bins ahead leans on its newest input, at a lag of h from its target, and on the
input one period before the target. The first moves with h and the second does not, so the average over
horizons, without each window's ends, keeps only the period. Splits must rise with their input, because
half a period earlier is just as telling but has the opposite sense.
"""

import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from wvsdb.science.arrays import Floats
from wvsdb.science.forecast.grid import Samples, binned, cadence_days, running_mean
from wvsdb.science.forecast.mismatch import Mismatch, tamed
from wvsdb.science.forecast.rednoise import red_noise_like
from wvsdb.science.forecast.trees import Recipe, encode, grow

MAX_FALSE_ALARM = 0.02
N_SURROGATES = 99
# Red noise tops 19 of its kind one time in 20, and threefold far less than one time in 100. So a peak
# with that lead has the least false-alarm probability that all the surrogates could give it.
_FIRST_SURROGATES, _CLEAR_LEAD = 19, 3.0
_HORIZONS = (1, 4, 8, 13, 20, 30)
_N_LAGS = 56
_END_LAGS = 2
_TRIVIAL_TAIL = 0.03  # the peak at the newest inputs ends where it has fallen this far
_REACH = _N_LAGS + _HORIZONS[-1]
_SHORTEST_LAG, _LONGEST_LAG = 3, 54  # in bins; longer lags pass to the next, coarser bins
_COARSENING = 3
_LAGS_AN_E_FOLD = 50
_NEGLIGIBLE_IMPORTANCE = 0.002
_MIN_CYCLES = 3
_MIN_ROWS = 32
_MAX_BINS = 8192  # the latest, of each size
_RECIPE = Recipe(
    n_trees=16, input_share=0.2, min_leaf=12, max_depth=3, max_draws=200, n_levels=16, rising_only=True
)


@dataclass(frozen=True, slots=True)
class Periodogram:
    lag_days: Floats
    importance: Floats  # a share of the variance, summed over nearby lags
    threshold: Floats  # red noise passes it at some lag with a probability of at most MAX_FALSE_ALARM
    autocorrelation: Callable[[Floats], Floats]  # at any lags in days
    period_days: float  # NaN unless a peak passes the threshold
    candidate_days: float  # the period, or else the peak that comes nearest to being one
    false_alarm_probability: float  # of that peak; no lower than 1 / (surrogates + 1)


def importance_periodogram(samples: Samples, n_surrogates: int = N_SURROGATES) -> Periodogram:
    cadence = cadence_days(samples.time)
    longest = np.minimum(np.diff(samples.time[samples.is_data]), _days_of_a_long_gap(samples)).sum()
    lag_days = cadence * np.exp(
        np.arange(math.log(_SHORTEST_LAG), math.log(longest / _MIN_CYCLES / cadence), 1 / _LAGS_AN_E_FOLD)
    )
    mismatch = Mismatch.of(samples, cadence, lag_days)
    endless = _data_then_surrogates(samples, cadence, lag_days)
    curves: list[Floats] = []
    for n in (_FIRST_SURROGATES, n_surrogates):
        curves += itertools.islice(endless, n + 1 - len(curves))
        usual = _usual_importance(np.array(curves))
        scores = np.array(curves) / usual
        highest = np.sort(scores[1:].max(axis=1))
        limit = highest[-max(1, int(MAX_FALSE_ALARM * (n + 1)))]
        candidate, score = _best_peak(lag_days, curves[0], scores[0], limit, mismatch)
        false_alarm = float(1 + n - np.searchsorted(highest, score)) / (n + 1)
        if n < n_surrogates and score > _CLEAR_LEAD * limit:
            limit, false_alarm = _CLEAR_LEAD * limit, 1 / (n_surrogates + 1)
            break
    period = candidate if score > limit else math.nan
    return Periodogram(
        lag_days, curves[0], limit * usual, mismatch.autocorrelation, period, candidate, false_alarm
    )


def _data_then_surrogates(samples: Samples, cadence: float, lag_days: Floats) -> Iterator[Floats]:
    """The importance at each lag: of the data, and then of endless red noise like it."""
    coarseness = np.maximum(np.ceil(np.log(lag_days / cadence / _LONGEST_LAG) / math.log(_COARSENING)), 0)
    rng, scales = np.random.default_rng(0), []
    for power in np.unique(coarseness):
        bin_days, part = cadence * _COARSENING**power, coarseness == power
        value = tamed(binned(samples, bin_days, cadence, _REACH).value[-_MAX_BINS:])
        if np.count_nonzero(~np.isnan(value)) >= _MIN_ROWS and np.nanstd(value) > 0:
            series = itertools.chain([value], red_noise_like(value, min(_REACH, len(value) // 2), rng))
            scales.append((part, series, _smoother(lag_days[part] / bin_days)))
    for seed in itertools.count():
        curve = np.zeros(len(lag_days))
        for part, series, smoother in scales:
            curve[part] = _importance(next(series), seed) @ smoother
        yield curve


def _days_of_a_long_gap(samples: Samples) -> float:
    """A gap adds no more than this to the span in which cycles are counted."""
    return cadence_days(samples.time) * len(samples.time) / 10


def _importance(value: Floats, seed: int) -> Floats:
    """Importance at each lag from the target, averaged over the horizons that see that lag."""
    # Changes slower than the window reaches would otherwise take every split.
    fast = value - running_mean(value, _N_LAGS)
    rows = np.flatnonzero(~np.isnan(value))
    target = fast[rows] / (fast[rows].std() or 1.0)
    codes = encode(np.concatenate((np.full(_REACH, np.nan), fast)), fast, _RECIPE.n_levels)
    importance, n_horizons = np.zeros(_REACH), np.zeros(_REACH)
    for horizon in _HORIZONS:
        lags = np.arange(horizon, horizon + _N_LAGS)
        grown = grow(
            codes, _REACH - lags, rows, target, np.empty((0, 0)), rows[:0], _RECIPE, seed * _REACH + horizon
        )
        nearby = np.convolve(grown.importance, np.ones(3))[2:]
        inner = slice(max(_END_LAGS, int(np.argmax(nearby <= _TRIVIAL_TAIL * nearby[0]))), -_END_LAGS)
        importance[lags[inner]] += grown.importance[inner]
        n_horizons[lags[inner]] += 1
    return importance / np.maximum(n_horizons, 1)


def _smoother(at_lags: Floats) -> Floats:
    """(whole lag, lag asked for): weights that gather a peak, whose width grows with its lag."""
    width = np.maximum(0.05 * at_lags, 0.5)
    return np.exp(-0.5 * ((np.arange(_REACH)[:, None] - at_lags) / width) ** 2)


def _usual_importance(curves: Floats) -> Floats:
    """The mean near each lag. The data count among the surrogates, so that under the null none is special."""
    places = np.arange(curves.shape[1])
    is_near = np.abs(places - places[:, None]) <= _LAGS_AN_E_FOLD // 5
    usual: Floats = is_near @ curves.mean(axis=0) / is_near.sum(axis=1) + _NEGLIGIBLE_IMPORTANCE
    return usual


def _best_peak(
    lag_days: Floats, importance: Floats, scores: Floats, limit: float, mismatch: Mismatch
) -> tuple[float, float]:
    """The period that the peaks above the limit give, or else the highest peak's lag; and that peak's score."""
    padded = np.pad(scores, 1, constant_values=-np.inf)
    peaks = np.flatnonzero((scores >= padded[:-2]) & (scores > padded[2:]) & (importance > 0))
    dips = {peak: dip for peak in peaks.tolist() if (dip := mismatch.dip_near(lag_days[peak]))}
    if not dips:
        return math.nan, 0.0
    if significant := [peak for peak in dips if scores[peak] > limit]:
        best = max(significant, key=lambda peak: (dips[peak].merit, scores[peak]))
        return mismatch.fundamental(dips[best]).lag_days, scores[best]
    best = max(dips, key=lambda peak: scores[peak])
    return dips[best].lag_days, scores[best]
