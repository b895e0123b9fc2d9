"""What every simulated source gives, and the random curves that several of them are made of."""

from collections.abc import Callable
from dataclasses import dataclass
from math import exp, log, nan

import numpy as np

from wvsdb.science.arrays import Floats

Rng = np.random.Generator
REFERENCE_DAY = 58000.0  # epochs fall within one cycle after this time, near the mission's middle


@dataclass(frozen=True, slots=True)
class Signal:
    """A source's noiseless variation, as magnitudes from its mean at the requested times."""

    w1: Floats
    w2: Floats
    colour_mag: float  # W1 - W2, before interstellar reddening
    amplitude_mag: float  # W1, peak to peak
    period_days: float = nan
    epoch_day: float = nan  # primary minimum, or a pulsator's maximum, on the axis of the times
    second_period_days: float = nan


Source = Callable[[Rng, Floats], Signal]


def log_uniform(rng: Rng, low: float, high: float) -> float:
    return exp(rng.uniform(log(low), log(high)))


def log_normal(rng: Rng, median: float, sigma_dex: float, low: float, high: float) -> float:
    """A log-normal draw between two limits."""
    while not low <= (value := median * 10 ** rng.normal(0, sigma_dex)) <= high:
        pass
    return value


def draw_epoch(rng: Rng, period_days: float) -> float:
    return REFERENCE_DAY + period_days * rng.random()


def intensity_mean(mag: Floats) -> float:
    return float(-2.5 * np.log10(np.mean(10 ** (-0.4 * mag))))


def red_noise(rng: Rng, time: Floats, timescale_days: float) -> Floats:
    """A damped random walk of unit variance at sorted times."""
    memory = np.exp(-np.diff(time, prepend=-np.inf) / timescale_days)
    kicks = np.sqrt(1 - memory**2) * rng.standard_normal(len(time))
    level, levels = 0.0, []
    for kept, kick in zip(memory.tolist(), kicks.tolist(), strict=True):
        level = kept * level + kick
        levels.append(level)
    return np.array(levels)


def smooth_noise(rng: Rng, time: Floats, timescale_days: float) -> Floats:
    """A smooth random curve of about unit variance that forgets itself after a few timescales."""
    position = (time - time[0]) / timescale_days + rng.random()
    knot = position.astype(np.int64)
    u = position - knot
    heights = 1.45 * rng.standard_normal(knot[-1] + 4)
    spline = (  # a cubic B-spline through random heights
        heights[knot] * (1 - u) ** 3
        + heights[knot + 1] * (3 * u**3 - 6 * u**2 + 4)
        + heights[knot + 2] * (-3 * u**3 + 3 * u**2 + 3 * u + 1)
        + heights[knot + 3] * u**3
    )
    values: Floats = spline / 6
    return values


def cycles(rng: Rng, time: Floats, period_days: float, epoch_day: float, wander_cycles: float) -> Floats:
    """Cycles since the epoch, for a clock that strays by about `wander_cycles` over the mission."""
    elapsed_days = time - epoch_day
    drift, sway, offset = rng.standard_normal(3)
    x = elapsed_days / 2600
    stray = drift * (x**2 - 1 / 3) + 0.4 * sway * np.sin(x * rng.uniform(3, 9) + 3 * offset)
    counted: Floats = elapsed_days / period_days + wander_cycles * stray
    return counted


def on_phase(template: Floats, phase: Floats) -> Floats:
    """A template sampled evenly over one cycle, read at any phases."""
    closed = np.append(template, template[0])
    values: Floats = np.interp(phase % 1 * len(template), np.arange(len(closed)), closed)
    return values
