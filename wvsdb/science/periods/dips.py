"""Find orbits from the times of a few deep dips, which a periodogram would bury in its noise.

A comb of every spacing is laid through one of the deepest dips and scored by the other dips that it
meets. The best combs are then folded, so that bright points inside an eclipse count against them.
"""

import math

import numpy as np

from wvsdb.science.arrays import Floats, Floats32
from wvsdb.science.kernels import kernel
from wvsdb.science.periods.eclipses import typical_half_width
from wvsdb.science.periods.loops import inner_kernel
from wvsdb.science.periods.peaks import leading_peaks
from wvsdb.science.periods.series import Series, number_visits, quantiles

DIP_SIGMAS = 3.0
NEIGHBOUR_DAYS = 0.02  # no eclipse starts and ends within this time
SAME_DIP_DAYS, SEASON_GAP_DAYS = 0.3, 40.0
MIN_DIPS, MAX_DIPS, MAX_ANCHORS, N_COMBS = 3, 14, 4, 80
TIMING = 0.04  # a dip's phase scatters by this times the root of the comb's frequency
MAX_COMB_FREQUENCY = 4.5  # closer binaries vary smoothly, and the periodogram finds them
MAX_COMBS = 2_000_000
ECCENTRIC_COST = 3.0
STRETCH = 1024


@kernel()
def _group_dips(time: Floats, depth: Floats, sigma: Floats) -> tuple[Floats, Floats]:
    """Rows of time and strength for each run of faint points; and the depths that can be believed."""
    dips, believed = np.zeros((len(time), 2)), np.empty(len(time))
    count, weight, deepest, second, last = 0, 0.0, 0.0, 0.0, -2
    for i in range(len(time)):
        support = -np.inf
        for j in (i - 1, i + 1):
            if 0 <= j < len(time) and abs(time[j] - time[i]) < NEIGHBOUR_DAYS:
                support = max(support, 1.5 * max(depth[j], 0.0) + 2 * sigma[i])
        believed[i] = max(min(depth[i], support) if support > -np.inf else depth[i], -DIP_SIGMAS * sigma[i])
        if believed[i] > DIP_SIGMAS * sigma[i]:
            if last < i - 2 or time[i] - time[last] > SAME_DIP_DAYS:
                count, weight, deepest, second = count + 1, 0.0, 0.0, 0.0
            weight += believed[i] ** 2
            dips[count - 1, 0] += (time[i] - dips[count - 1, 0]) * believed[i] ** 2 / weight
            excess = believed[i] - 2 * sigma[i]
            deepest, second = max(deepest, excess), max(second, min(deepest, excess))
            dips[count - 1, 1] = deepest + second  # so that a lone bad frame ranks low
            last = i
    return dips[:count], believed


def _bright_side_sigma(depth: Floats, err: Floats) -> float:
    """The noise in units of `err`, from the side that eclipses leave alone."""
    bright, middle = quantiles(depth / err, 0.1, 0.45)
    return (middle - bright) / 1.16


def _light_outside_eclipse(time: Floats, residual: Floats, err: Floats) -> Floats:
    """One level for the whole series, or one for each season if they clearly differ."""
    season = number_visits(time, SEASON_GAP_DAYS)
    counts = np.bincount(season)
    levels = residual[np.lexsort((residual, season))][np.cumsum(counts) - counts + (0.4 * counts).astype(int)]
    low, high = quantiles(levels, 0.2, 0.7)
    if high - low > 2 * _bright_side_sigma(residual - levels[season], err) > 0:
        by_season: Floats = levels[season]
        return by_season
    return np.full(len(time), quantiles(residual, 0.45)[0])


def find_dips(series: Series, residual: Floats) -> tuple[Floats, Floats, Floats]:
    """The times of the strongest dips; and each point's depth, as measured and as far as it is believed."""
    err = np.sqrt(series.variance)
    depth = residual - _light_outside_eclipse(series.time, residual, err)
    # A few bad frames must not outweigh all the eclipses.
    capped = np.minimum(depth, 1.3 * abs(np.sort(depth)[-4]))
    dips, believed = _group_dips(series.time, capped, _bright_side_sigma(depth, err) * err)
    return dips[np.argsort(-dips[:, 1], kind="stable")[:MAX_DIPS], 0], depth, believed


@inner_kernel
def _add_dip(score: Floats32, root: Floats32, reward: Floats32, sharpness: Floats32, lag: np.float32) -> None:
    for j in range(len(score)):
        phase = root[j] * root[j] * lag
        miss = phase - np.rint(phase)
        score[j] += max(reward[j] - sharpness[j] * miss * miss, np.float32(0))


@kernel(fastmath=True)
def _score_combs(lags: Floats, first_root: float, step: float, size: int) -> Floats32:
    """A log likelihood ratio for combs through lag 0, at even steps in the root of their frequency."""
    score = np.zeros(size, np.float32)
    root, reward, sharpness = (
        np.empty(STRETCH, np.float32),
        np.empty(STRETCH, np.float32),
        np.empty(STRETCH, np.float32),
    )
    for start in range(0, size, STRETCH):
        scatter = TIMING * (first_root + step * (start + STRETCH / 2))
        for j in range(STRETCH):
            root[j] = first_root + step * (start + j)
            reward[j], sharpness[j] = np.log(1 + 0.3 / scatter), 0.5 / scatter**2
        for lag in lags:
            if lag != 0:
                _add_dip(score[start : start + STRETCH], root, reward, sharpness, np.float32(lag))
    return score


@kernel()
def _align(dips: Floats, frequency: float, epoch: float) -> tuple[float, float]:
    """The straight line through the cycle numbers of the dips that a comb meets."""
    n = x = y = xx = xy = 0.0
    for time in dips:
        phase = (time - epoch) * frequency
        miss = phase - np.rint(phase)
        if abs(miss) < 2 * TIMING * np.sqrt(frequency):
            n, x, y, xx, xy = n + 1, x + phase, y + miss, xx + phase * phase, xy + phase * miss
    if n * xx - x * x < 0.5:
        return frequency, epoch
    slope = (n * xy - x * y) / (n * xx - x * x)
    return frequency / (1 + slope), epoch + (y - slope * x) / n / frequency


@inner_kernel
def _match(
    phase: Floats32, weight: Floats32, signal: Floats32, centre: float, half_width: float
) -> tuple[float, float]:
    """The depth of an eclipse at this phase, and the chi-squared that it explains."""
    shift, inverse = np.float32(centre), np.float32(1 / half_width)
    overlap, norm = np.float32(0), np.float32(1e-3)
    for i in range(len(phase)):
        x = (phase[i] - shift - np.rint(phase[i] - shift)) * inverse
        q = max(np.float32(1) - x * x, np.float32(0))
        overlap += signal[i] * q * q
        norm += weight[i] * (q * q) * (q * q)
    depth = max(float(overlap), 0.0) / float(norm)
    return depth, depth * float(overlap)


@kernel(fastmath=True)
def fold_combs(series: Series, depth: Floats, dips: Floats, frequencies: Floats, epochs: Floats) -> Floats:
    """Fold each comb as one orbit and as half of one.

    Returns rows of a score, then the arguments of `start_eclipses`.
    """
    time, n = series.time, len(depth)
    phase, weight, signal = np.empty(n, np.float32), np.empty(n, np.float32), np.empty(n, np.float32)
    total = 1e-30
    for i in range(n):
        weight[i], signal[i] = 1 / series.variance[i], depth[i] / series.spread / series.variance[i]
        total += signal[i] * depth[i] / series.spread
    folds = np.zeros((2 * len(frequencies), 7))
    for j in range(len(folds)):
        comb, epoch = _align(dips, frequencies[j // 2], epochs[j // 2])
        frequency, fold = comb / (1 + j % 2), folds[j]
        for i in range(n):
            turns = frequency * (time[i] - epoch)
            phase[i] = turns - np.rint(turns)
        typical, stray = typical_half_width(frequency), 0.5
        for dip in dips[::-1]:  # the strongest dip that is neither eclipse of a circular orbit
            turns = frequency * (dip - epoch) % 1.0
            stray = turns if typical / 3 < abs(turns - 0.5) < 0.5 - max(1.5 * typical, 0.1) else stray
        for half_width in (0.4 * typical, 0.7 * typical, 1.2 * typical):
            depth1, gain = _match(phase, weight, signal, 0.0, half_width)
            for spacing in (0.5, stray):
                depth2, gain2 = _match(phase, weight, signal, spacing, half_width)
                score = -n / 2 * np.log(max(1 - (gain + gain2) / total, 1e-3)) - ECCENTRIC_COST * (
                    spacing != 0.5
                )
                if score > fold[0] and depth1 > 0:
                    fold[0], fold[1], fold[2], fold[3] = score, frequency, epoch, half_width
                    fold[4], fold[5], fold[6] = depth1 * series.spread, depth2 * series.spread, spacing
    return folds


def _best_combs(dips: Floats, anchor: float, min_frequency: float, max_frequency: float) -> Floats:
    """The frequencies of the combs through `anchor` that meet most dips."""
    lags = dips - anchor
    reach_days = max(float(np.abs(lags).max()), 1.0)
    first_root = math.sqrt(max(min_frequency, 1 / reach_days))
    step = 0.75 * TIMING / reach_days  # the farthest dip moves by 1.5 times its scatter
    size = min(int((math.sqrt(min(2 * max_frequency, MAX_COMB_FREQUENCY)) - first_root) / step), MAX_COMBS)
    return (
        first_root + step * leading_peaks(_score_combs(lags, first_root, step, max(size, 0)), N_COMBS)
    ) ** 2


def search_combs(series: Series, depth: Floats, dips: Floats, limits: tuple[float, float]) -> list[Floats]:
    """`fold_combs` for each anchor in turn, until a circular orbit meets nearly all of many dips.

    One anchor may be a bad frame, or the rarely seen eclipse of an eccentric orbit.
    """
    found = []
    for anchor in dips[:MAX_ANCHORS].tolist() if len(dips) >= MIN_DIPS else ():
        combs = _best_combs(dips, anchor, *limits)
        if len(combs):
            # Eclipses a third or a quarter of an orbit apart look like a finer comb with teeth missing.
            combs = np.concatenate((combs, combs[:4] / 3, combs[:4] / 4, combs[:4] / 5))
            found.append(fold_combs(series, depth, dips, combs, np.full(len(combs), anchor)))
            score, frequency, epoch, half_width, *_ = found[-1][found[-1][:, 0].argmax()].tolist()
            halves = 2 * frequency * (dips - epoch)
            n_met = np.count_nonzero(np.abs(halves - np.rint(halves)) < 1.5 * half_width)
            if n_met >= max(8, 0.85 * len(dips)) and score > len(depth) / 2:  # two thirds of the variance
                break
    return found
