"""Both bands as the one series that the period is fitted to."""

from typing import NamedTuple

import numpy as np

from wvsdb.science.arrays import Floats, Ints
from wvsdb.science.kernels import kernel
from wvsdb.science.lightcurve.curve import Band

SAME_MOMENT_DAYS = 20 / 86400  # joins the bands of a WISE frame, and overlapping frames 11 s apart
WISE_ORBIT_DAYS = 0.0653  # within 2 % throughout the mission
LONG_GAP_DAYS = 600  # WISE slept for 1,046 days, and woke with other biases
PLACEHOLDER_MAG = 10.0
N_DRIFTS = 3
TIMESCALES_DAYS = (0.03, 0.15, 0.6, 2.5, 10.0, 50.0, 300.0, 2000.0)


class Series(NamedTuple):
    """A curve about its middle time and median magnitude."""

    time: Floats  # days
    value: Floats  # mag
    variance: Floats  # relative: its median is about 1
    drifts: Floats  # [N_DRIFTS, point]: a constant, a slope, and a step at a long gap
    memory: Floats  # [point, timescale]: the correlation of red noise with the point before
    spread: float  # of the values, mag
    infrared: bool  # the cadence is WISE's, so the star has its mid-infrared shape


def quantiles(values: Floats, *shares: float) -> list[float]:
    """Nearest-rank quantiles, at a twentieth of the overhead of numpy's."""
    ordered = np.sort(values)
    return [float(ordered[round(share * (len(values) - 1))]) for share in shares]


def number_visits(time: Floats, gap_days: float) -> Ints:
    """For each point, the number of longer gaps before it."""
    return np.concatenate(([0], np.cumsum(time[1:] - time[:-1] > gap_days)))


@kernel()
def has_wise_cadence(time: Floats) -> bool:
    """Whether the gaps of a few hours are whole orbits of WISE, or short visits come every six months."""
    short = whole_orbits = long = half_years = 0
    visiting_days = 0.0
    for i in range(1, len(time)):
        gap_days = time[i] - time[i - 1]
        orbits = gap_days / WISE_ORBIT_DAYS
        if 0.1 < orbits < 4.5:
            short += 1
            whole_orbits += abs(orbits - np.rint(orbits)) < 0.025 * orbits
        if gap_days > 30:
            long += 1
            half_years += 150 < gap_days < 215
        else:
            visiting_days += gap_days
    by_orbit = short >= 3 and whole_orbits > 0.7 * short
    return by_orbit or (half_years > 0.6 * long and visiting_days < 10 * (long + 1))


@kernel()
def _join_moments(time: Floats, value: Floats, variance: Floats, moment_days: float) -> tuple[Floats, Floats]:
    """Rows of time, mean and variance for each moment; and the scatter within it, per unit variance."""
    joined, scatter = np.empty((3, len(time))), np.empty(len(time))
    start = count = 0
    while start < len(time):
        stop, weight, lag, mean, misfit = start, 0.0, 0.0, 0.0, 0.0
        while stop < len(time) and time[stop] - time[start] <= moment_days:
            weight += 1 / variance[stop]
            lag += (time[stop] - time[start]) / variance[stop]
            mean += value[stop] / variance[stop]
            stop += 1
        for i in range(start, stop):
            misfit += (value[i] - mean / weight) ** 2 / variance[i]
        joined[0, count], joined[1, count], joined[2, count] = (
            time[start] + lag / weight,
            mean / weight,
            1 / weight,
        )
        scatter[count] = misfit / (stop - start - 1) if stop > start + 1 else -1.0
        start, count = stop, count + 1
    return joined, scatter[:count]


@kernel()
def _time_tables(time: Floats) -> tuple[Floats, Floats]:
    drifts, memory = np.zeros((N_DRIFTS, len(time))), np.zeros((len(time), len(TIMESCALES_DAYS)))
    gap_days, gap_end = float(LONG_GAP_DAYS), 0
    for i in range(1, len(time)):
        if time[i] - time[i - 1] > gap_days:
            gap_days, gap_end = time[i] - time[i - 1], i
        for k in range(len(TIMESCALES_DAYS)):
            lag = (time[i] - time[i - 1]) / TIMESCALES_DAYS[k]
            memory[i, k] = np.exp(-lag) if lag < 12 else 0.0  # a smaller one would underflow in the filter
    for i in range(len(time)):
        drifts[0, i], drifts[1, i], drifts[2, i] = 1.0, time[i] / time[-1], i < gap_end
    return drifts, memory


def without_placeholders(band: Band) -> Band:
    """The band less values such as 99.99, which are further from the rest than any eclipse."""
    lowest, low, median, high, highest = quantiles(band.mag, 0, 0.1, 0.5, 0.9, 1)
    limit = max(PLACEHOLDER_MAG, 20 * (high - low))
    if highest - median <= limit and median - lowest <= limit:
        return band
    kept = np.abs(band.mag - median) <= limit
    return Band(band.name, band.time[kept], band.mag[kept], band.err[kept])


def working_variance(band: Band) -> Floats:
    """Quoted errors are noisy themselves, so no point is trusted far beyond the typical one."""
    return (2 * band.err**2 + quantiles(band.err, 0.5)[0] ** 2) / 3


def _centred(band: Band) -> tuple[Floats, Floats, float]:
    """Magnitudes about their median, their variances, and their range."""
    low, median, high = quantiles(band.mag, 0.05, 0.5, 0.95)
    return band.mag - median, working_variance(band), high - low


def _on_one_scale(first: Band, second: Band, infrared: bool) -> tuple[Floats, Floats, Floats]:
    value, variance, extent = _centred(first)
    value2, variance2, extent2 = _centred(second)
    if not infrared:  # W1 and W2 vary alike; optical bands do not
        excess = extent**2 - 3.3**2 * quantiles(variance, 0.5)[0]
        excess2 = extent2**2 - 3.3**2 * quantiles(variance2, 0.5)[0]
        if excess > extent**2 / 2 and excess2 > extent2**2 / 2:
            value2, variance2 = value2 * np.sqrt(excess / excess2), variance2 * excess / excess2
    nearest = np.minimum(np.searchsorted(first.time, second.time), len(value) - 1)
    paired = first.time[nearest] == second.time
    if 2 * np.count_nonzero(paired) > len(paired):
        value2 = value2 - quantiles((value2 - value[nearest])[paired], 0.5)[0]
    time = np.concatenate((first.time, second.time))
    order = np.argsort(time, kind="stable")
    return time[order], np.concatenate((value, value2))[order], np.concatenate((variance, variance2))[order]


def merge_bands(first: Band, second: Band | None, min_period: float) -> tuple[Series, float]:
    """The series, and the time that is its zero.

    Where simultaneous points disagree one of them is bad, so their mean loses its weight. An eclipse
    is in both bands and keeps it.
    """
    infrared = has_wise_cadence(first.time)
    if second is None:
        time, (value, variance, _) = first.time, _centred(first)
    else:
        time, value, variance = _on_one_scale(first, second, infrared)
    joined, scatter = _join_moments(time, value, variance, min(SAME_MOMENT_DAYS, min_period / 100))
    time, value, variance = (row[: len(scatter)] for row in joined)
    if np.count_nonzero(scatter > 0) >= 10:
        typical = quantiles(scatter[scatter > 0], 0.5)[0] / 0.455  # the median of chi-squared
        variance = variance * np.maximum(scatter / typical - 9, 1)
    zero_time = (time[0] + time[-1]) / 2
    time = time - zero_time
    low, high = quantiles(value, 0.02, 0.98)
    spread = (high - low) / 3 or float(np.std(value))
    # The limits keep the normal equations well conditioned.
    variance = np.maximum(np.minimum(variance / quantiles(variance, 0.5)[0], 1e6), 1e-3)
    return Series(time, value, variance, *_time_tables(time), spread, infrared), float(zero_time)
