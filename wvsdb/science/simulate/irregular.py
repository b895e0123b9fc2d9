"""Sources with a poor clock or none: spotted and young stars, active galaxies, outbursts, constants."""

import numpy as np

from wvsdb.science.arrays import Floats
from wvsdb.science.simulate.signal import (
    Rng,
    Signal,
    draw_epoch,
    intensity_mean,
    log_normal,
    log_uniform,
    red_noise,
    smooth_noise,
)


def _aperiodic(w1: Floats, w2: Floats, colour_mag: float) -> Signal:
    """A signal whose mean and amplitude are those of the sampled times."""
    mean_mag = intensity_mean(w1)
    return Signal(w1 - mean_mag, w2 - mean_mag, colour_mag, float(np.ptp(w1)))


def constant(rng: Rng, time: Floats) -> Signal:
    """Mostly stars, but also galaxies and quiet dusty sources: colour alone must not imply variation."""
    colour_mag = rng.normal(-0.03, 0.05) if rng.random() < 0.65 else log_uniform(rng, 0.05, 1.5)
    return _aperiodic(np.zeros(len(time)), np.zeros(len(time)), colour_mag)


def spotted(rng: Rng, time: Floats) -> Signal:
    """Spots that grow, fade and drift; or, on a magnetic A star, patches that never change."""
    period_days = log_normal(rng, 3.5, 0.55, 0.2, 100)
    epoch_day = draw_epoch(rng, period_days)
    amplitude_mag = log_normal(rng, 0.055, 0.22, 0.015, 0.22)
    change = 0.0 if rng.random() < 0.2 and amplitude_mag < 0.06 else rng.uniform(0.25, 1)
    lifetime_days = log_uniform(rng, 100, 1500)
    angle = 2 * np.pi * (time - epoch_day) / period_days + 1.2 * change * smooth_noise(
        rng, time, lifetime_days
    )
    wave = np.cos(angle) + rng.uniform(0, 0.4) * np.cos(2 * angle + rng.uniform(0, 2 * np.pi))
    wave *= 1 + 0.4 * change * smooth_noise(rng, time, lifetime_days)
    mag = amplitude_mag / 2 * (wave + 0.7 * change * smooth_noise(rng, time, 2 * lifetime_days))
    return Signal(
        mag, mag * rng.normal(1, 0.07), rng.normal(0.02, 0.08), amplitude_mag, period_days, epoch_day
    )


def young_star(rng: Rng, time: Floats) -> Signal:
    """Flickering accretion over days, a disc that changes over years, and sometimes dips or bursts."""
    fast_days = log_uniform(rng, 1, 40)
    fast = red_noise(rng, time, fast_days) if rng.random() < 0.5 else smooth_noise(rng, time, fast_days / 2)
    kind = rng.random()
    if kind < 0.25:  # dust crosses the line of sight
        fast = np.maximum(fast, 0) ** 1.7
    elif kind < 0.4:
        fast = -(np.maximum(fast, 0) ** 1.7)
    elif kind < 0.5:  # a warped inner disc, which keeps time only roughly
        turns = time / log_uniform(rng, 2, 15) + 0.6 * smooth_noise(rng, time, log_uniform(rng, 15, 150))
        fast = 0.6 * fast + np.sin(2 * np.pi * turns)
    fast *= log_normal(rng, 0.05, 0.38, 0.005, 0.4)
    slow_days = log_uniform(rng, 100, 2500)
    slow_mag = log_normal(rng, 0.07, 0.45, 0.005, 0.9)
    slow = slow_mag * smooth_noise(rng, time, slow_days)
    w2 = fast * rng.uniform(0.6, 1.25) + slow * rng.uniform(0.6, 1.35)
    w2 += 0.25 * slow_mag * rng.random() * smooth_noise(rng, time, slow_days / 2)
    return _aperiodic(fast + slow, w2, log_normal(rng, 0.55, 0.27, 0.1, 2.5))


def quasar(rng: Rng, time: Floats) -> Signal:
    """A dusty torus, which smooths the nucleus over months; in a blazar, a jet that changes in hours."""
    size_mag = log_normal(rng, 0.12, 0.3, 0.02, 0.6)
    mag = smooth_noise(rng, time, log_uniform(rng, 300, 2000)) + 0.4 * red_noise(rng, time, 600)
    if rng.random() < 0.2:
        mag = 1.5 * mag + 2 * red_noise(rng, time, log_uniform(rng, 5, 200))
    return _aperiodic(size_mag * mag, size_mag * mag * rng.uniform(0.8, 1.5), rng.uniform(0.3, 1.35))


def _outburst(rng: Rng, time: Floats, rise_days: float, decay_days: float) -> Floats:
    """A flux that peaks at about 1 some time during the observations."""
    elapsed_days = time - rng.uniform(time[0] - decay_days, time[-1])
    rising = np.exp(-np.minimum((np.minimum(elapsed_days, 0) / rise_days) ** 2, 50))
    flux: Floats = rising * (1 + np.maximum(elapsed_days, 0) / decay_days) ** -rng.uniform(1.3, 3.5)
    return flux


def nuclear_flare(rng: Rng, time: Floats) -> Signal:
    """A galaxy's dust echoing a tidal disruption, or a supernova."""
    flare = log_normal(rng, 0.7, 0.45, 0.08, 20) * _outburst(
        rng, time, log_uniform(rng, 20, 900), log_uniform(rng, 150, 3000)
    )
    w1, w2 = -2.5 * np.log10(1 + flare), -2.5 * np.log10(1 + flare * rng.uniform(1, 2.6))
    return _aperiodic(w1, w2, log_uniform(rng, 0.03, 0.9) - 0.05)


def nova(rng: Rng, time: Floats) -> Signal:
    """A rise of many magnitudes. Before and long after it, the star may be too faint to detect."""
    flare = 10 ** rng.uniform(1, 5) * _outburst(rng, time, log_uniform(rng, 1, 30), log_uniform(rng, 15, 250))
    flicker = log_uniform(rng, 0.005, 0.1) * red_noise(rng, time, log_uniform(rng, 0.05, 5))
    w1, w2 = -2.5 * np.log10(1 + flare), -2.5 * np.log10(1 + flare * log_uniform(rng, 1, 6))
    return _aperiodic(w1 + flicker, w2 + flicker, rng.uniform(-0.1, 0.5))


def dwarf_nova(rng: Rng, time: Floats) -> Signal:
    """Flickering, with outbursts that last for days."""
    eruptions = np.clip(2 * (smooth_noise(rng, time, log_uniform(rng, 3, 30)) - rng.uniform(0.3, 1.3)), 0, 1)
    mag = log_uniform(rng, 0.02, 0.2) * red_noise(rng, time, log_uniform(rng, 0.03, 1))
    mag -= rng.uniform(0.5, 2.5) * eruptions
    return _aperiodic(mag, mag * rng.uniform(0.85, 1.05), rng.uniform(0, 0.5))


def flickering(rng: Rng, time: Floats) -> Signal:
    """An accreting white dwarf, or a jet, that changes from one exposure to the next."""
    mag = log_uniform(rng, 0.04, 0.4) * red_noise(rng, time, log_uniform(rng, 0.005, 0.3))
    return _aperiodic(mag, mag * rng.uniform(0.8, 1.2), rng.uniform(-0.05, 0.9))


def dusty_star(rng: Rng, time: Floats) -> Signal:
    """A Be star that builds and loses a disc, or a giant that puffs dust or varies with no period."""
    drive = smooth_noise(rng, time, log_uniform(rng, 150, 1500))
    if rng.random() < 0.6:
        drive = -np.logaddexp(0, 3 * drive) / 2
    mag = log_normal(rng, 0.15, 0.35, 0.02, 1) * (drive + rng.uniform(0.03, 0.3) * red_noise(rng, time, 60))
    return _aperiodic(mag, mag * rng.uniform(0.8, 1.4), log_uniform(rng, 0.05, 1.2) - 0.1)
