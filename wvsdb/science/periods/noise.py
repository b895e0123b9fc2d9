"""What a model leaves over: white noise, a damped random walk, and outliers.

The walk stands for an AGN, a young star, spots, or a bias that changes between visits. A Kalman filter
gives its likelihood in one pass. An outlier is never dropped: its variance grows to hold it, at a
cost, so a model that explains an eclipse beats one that writes it off.
"""

from typing import NamedTuple

import numpy as np

from wvsdb.science.arrays import Floats, Floats32
from wvsdb.science.kernels import kernel
from wvsdb.science.periods.loops import aligned_zeros, inner_kernel
from wvsdb.science.periods.series import TIMESCALES_DAYS, Series

N_TIMESCALES = len(TIMESCALES_DAYS)
N_RATIOS = 8
LANES = N_TIMESCALES * N_RATIOS
LOWEST_RATIO, RATIO_STEP = 0.03, 6.0
RED_COST = 2.0  # in log likelihood, for the walk's two parameters
OUTLIER_CHI2 = 7.0
MAX_REWEIGHTINGS = 8
MEMORY, GAIN, WHITEN = 0, 1, 2
_RATIO, _UNCERTAINTY, _STATE, _CHI2, _PRODUCT = range(LANES, 6 * LANES, LANES)  # after the memories


class Noise(NamedTuple):
    """Point i has white variance `scale * variance[i]`, and the walk `scale * ratio`."""

    variance: Floats
    scale: float
    ratio: float
    timescale: int  # index into TIMESCALES_DAYS
    filter: Floats  # [MEMORY, GAIN or WHITEN; point]
    log_norm: float  # the log likelihood is this minus chi-squared / 2


@inner_kernel
def _fill_filter(memory: Floats, variance: Floats, timescale: int, ratio: float, filter: Floats) -> float:
    """Returns the log determinant of the covariance, at unit scale."""
    uncertainty, log_det, product = ratio, 0.0, 1.0
    for i in range(len(variance)):
        kept, total, gain = memory[i, timescale], variance[i], 0.0
        if ratio > 0:
            uncertainty = ratio + kept * kept * (uncertainty - ratio)
            total += uncertainty
            gain = uncertainty / total
            uncertainty = gain * variance[i]
        filter[MEMORY, i], filter[GAIN, i], filter[WHITEN, i] = kept, gain, total
        product *= total
        if not 1e-100 < product < 1e100:
            log_det, product = log_det + np.log(product), 1.0
    for i in range(len(variance)):
        filter[WHITEN, i] = 1 / np.sqrt(filter[WHITEN, i])
    return float(log_det + np.log(product))


@inner_kernel
def _filter_lanes(lanes: Floats32, kept: Floats32, value: np.float32, white: np.float32) -> None:
    """Take one point into every lane's filter."""
    for k in range(LANES):
        lanes[k] = kept[k % N_TIMESCALES]
    for k in range(LANES):
        keep, ratio = lanes[k], lanes[_RATIO + k]
        prior = ratio + keep * keep * (lanes[_UNCERTAINTY + k] - ratio)
        inverse, surprise = np.float32(1) / (prior + white), value - keep * lanes[_STATE + k]
        lanes[_CHI2 + k] += surprise * surprise * inverse
        lanes[_PRODUCT + k] *= prior + white
        lanes[_STATE + k] = value - surprise * white * inverse
        lanes[_UNCERTAINTY + k] = prior * white * inverse


@kernel(fastmath=True)
def _try_ratios(memory: Floats, variance: Floats, residual: Floats, ratios: Floats, unit: float) -> Floats:
    """Log likelihood at the best scale, for `ratios` [N_RATIOS x timescale] filtered side by side."""
    lanes, kept = aligned_zeros(6 * LANES), np.empty(N_TIMESCALES, np.float32)
    bits, exponents, score = lanes.view(np.int32), np.zeros(LANES, np.int32), np.empty(LANES)
    for k in range(LANES):
        lanes[_RATIO + k], lanes[_PRODUCT + k] = ratios[k], 1.0
    for i in range(len(residual)):
        for k in range(N_TIMESCALES):
            kept[k] = memory[i, k]
        _filter_lanes(lanes, kept, np.float32(residual[i] / unit), np.float32(min(variance[i], 1e6)))
        if i % 4 == 3:  # move each product's binary exponent aside before it can overflow
            for k in range(LANES):
                exponents[k] += (bits[_PRODUCT + k] >> 23) - 127
                bits[_PRODUCT + k] = bits[_PRODUCT + k] & 0x7FFFFF | 127 << 23
    for k in range(LANES):
        log_det = exponents[k] * np.log(2.0) + np.log(np.float64(lanes[_PRODUCT + k]))
        score[k] = -(log_det + len(residual) * np.log(lanes[_CHI2 + k] + 1e-30)) / 2
    return score


@kernel()
def _best_walk(memory: Floats, variance: Floats, residual: Floats, unit: float) -> tuple[int, float]:
    """The likeliest timescale and ratio: a coarse ladder of ratios, then a fine one about its best."""
    ratios = np.empty(LANES)
    for k in range(LANES):
        ratios[k] = LOWEST_RATIO * RATIO_STEP ** (k // N_TIMESCALES)
    ratios[0] = 0.0
    score = _try_ratios(memory, variance, residual, ratios, unit)
    white, best = score[0], 0
    for k in range(LANES):
        best = k if score[k] > score[best] else best
    if score[best] < white + RED_COST / 2:
        return 0, 0.0
    for timescale in range(N_TIMESCALES):
        best = timescale
        for k in range(timescale, LANES, N_TIMESCALES):
            best = k if score[k] > score[best] else best
        centre = max(ratios[best], LOWEST_RATIO)
        for rung in range(N_RATIOS):
            ratios[rung * N_TIMESCALES + timescale] = centre * RATIO_STEP ** ((rung - 3.5) / 6)
    score = _try_ratios(memory, variance, residual, ratios, unit)
    for k in range(LANES):
        best = k if score[k] > score[best] else best
    return (best % N_TIMESCALES, ratios[best]) if score[best] > white + RED_COST else (0, 0.0)


@inner_kernel
def _leave_one_out(filter: Floats, residual: Floats, surprise: Floats, precision: Floats) -> float:
    """Each point's offset from what all the others predict, and its precision. Returns chi-squared."""
    state = chi2 = 0.0
    if filter[GAIN, 0] == 0:  # no walk
        for i in range(len(residual)):
            surprise[i], precision[i] = residual[i], filter[WHITEN, i] ** 2
            chi2 += residual[i] ** 2 * precision[i]
        return chi2
    for i in range(len(residual)):
        state *= filter[MEMORY, i]
        surprise[i] = residual[i] - state
        state += filter[GAIN, i] * surprise[i]
        chi2 += (surprise[i] * filter[WHITEN, i]) ** 2
    pull = stiffness = 0.0  # of the later points on the walk: de Jong's smoother
    for i in range(len(residual) - 1, -1, -1):
        inverse, gain = filter[WHITEN, i] ** 2, filter[GAIN, i]
        weighted = surprise[i] * inverse - gain * pull
        precision[i] = inverse + gain * gain * stiffness
        pull = filter[MEMORY, i] * (weighted + pull)
        stiffness = filter[MEMORY, i] ** 2 * (inverse + (1 - gain) ** 2 * stiffness)
        surprise[i] = weighted / precision[i]
    return chi2


@kernel()
def fit_noise(series: Series, residual: Floats, start: Floats, n_fitted: float, red: bool) -> Noise:
    """The noise in the residuals of `n_fitted` parameters, from a first guess at each variance."""
    n = len(residual)
    variance, filter, surprise, precision = start.copy(), np.empty((3, n)), np.empty(n), np.empty(n)
    timescale, ratio = _best_walk(series.memory, variance, residual, series.spread) if red else (0, 0.0)
    freedom, floor = max(n - n_fitted, 1.0), (1e-3 * series.spread) ** 2 / (1 + ratio)
    _fill_filter(series.memory, variance, timescale, ratio, filter)
    scale = max(_leave_one_out(filter, residual, surprise, precision) / freedom, floor)
    cost = log_det = 0.0
    for _ in range(MAX_REWEIGHTINGS):
        cost = 0.0
        for i in range(n):
            expected = max(1 / precision[i] - variance[i], 0.0) + series.variance[i]
            needed = surprise[i] ** 2 / (OUTLIER_CHI2 * scale)
            variance[i] = series.variance[i] + max(needed - expected, 0.0)
            if needed > expected:
                cost += np.log(needed / expected)
        log_det, before = _fill_filter(series.memory, variance, timescale, ratio, filter), scale
        scale = max(_leave_one_out(filter, residual, surprise, precision) / freedom, floor)
        if abs(scale / before - 1) < 0.02:
            break
    log_norm = -(log_det + n * np.log(scale)) / 2 - cost - (RED_COST if ratio > 0 else 0.0)
    return Noise(variance, scale, ratio, timescale, filter, log_norm)


@kernel()
def without_walk(noise: Noise, residual: Floats) -> Floats:
    """The residuals less the best estimate of the walk."""
    surprise, precision = np.empty(len(residual)), np.empty(len(residual))
    _leave_one_out(noise.filter, residual, surprise, precision)
    for i in range(len(residual)):
        surprise[i] *= precision[i] * noise.variance[i]
    return surprise


def white_noise(variance: Floats, scale: float) -> Noise:
    """Independent errors, for ranking fits among themselves."""
    filter = np.zeros((3, len(variance)))
    filter[WHITEN] = variance**-0.5
    return Noise(variance, scale, 0.0, 0, filter, 0.0)
