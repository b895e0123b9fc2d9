"""Seeded sampling patterns and simple light curves for the period tests."""

import numpy as np


def wise_times(rng, visits=23, per_visit=14):
    """Visits half a year apart, sampled every one or two orbits; the orbit shrinks as WISE's did."""
    times = []
    for visit in range(visits):
        orbits = np.cumsum(rng.choice([1, 2], per_visit))
        times.append(55300 + 182.3 * visit + rng.uniform(-15, 15) + orbits * (0.066 - 0.00007 * visit))
    return np.concatenate(times)


def ground_times(rng, nights=60, span_days=2000):
    """Four exposures in half an hour, on dark nights of each season."""
    days = np.arange(span_days)
    usable = days[(days % 365.25 < 220) & (days % 29.53 < 18)]
    starts = np.sort(rng.choice(usable, nights, replace=False)) + rng.normal(0, 0.06, nights)
    return (53600.5 + starts[:, None] + 0.007 * np.arange(4)).ravel()


def dip(phase, centre, width):
    """A rounded eclipse of unit depth and this full width."""
    distance = np.abs((phase - centre + 0.5) % 1 - 0.5) / (width / 2)
    return np.where(distance < 1, np.cos(np.pi / 2 * distance) ** 2, 0)


def algol(phase, depth=0.5, depth2=0.3, width=0.08, centre2=0.5):
    return depth * dip(phase, 0, width) + depth2 * dip(phase, centre2, width)


def contact_binary(phase):
    return 0.2 * np.cos(4 * np.pi * phase) + 0.05 * np.cos(8 * np.pi * phase)


def sawtooth(phase, amplitude=0.12):
    """A quick rise to maximum light and a slow decline."""
    return -amplitude * sum(np.sin(2 * np.pi * k * phase) * 0.45 ** (k - 1) for k in range(1, 5))


def damped_walk(rng, time, sigma, timescale_days):
    walk = np.empty(len(time))
    walk[0] = rng.normal(0, sigma)
    for i, memory in enumerate(np.exp(-np.diff(time) / timescale_days), 1):
        walk[i] = memory * walk[i - 1] + rng.normal(0, sigma * np.sqrt(1 - memory**2))
    return walk


CADENCES = {
    "wise": lambda rng: wise_times(rng, rng.integers(3, 7), rng.integers(2, 15)),
    "two visits": lambda rng: wise_times(rng, 2, rng.integers(3, 15)),
    "one visit": lambda rng: wise_times(rng, 1, rng.integers(5, 40)),
    "ground": lambda rng: ground_times(rng, rng.integers(3, 20), 500),
    "random": lambda rng: np.sort(rng.uniform(0, 300, rng.integers(5, 60))),
    "no visits": lambda rng: np.sort(rng.uniform(0, 30, 700)),
    "nearly regular": lambda rng: np.arange(60) * 0.5 + rng.normal(0, 1e-3, 60),
}
