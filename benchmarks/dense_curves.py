"""Simulated, evenly sampled light curves, for choosing and checking the forecasting methods."""

import numpy as np

CADENCE_DAYS = 0.0204
RED_NOISES = ("damped walk", "random walk", "flicker", "smooth", "flaring", "white")
PERIODIC = ("spots", "sine", "sawtooth", "eclipses", "spots and planet")


def sampling(rng, n_points):
    """Kepler's long cadence, with three gaps of up to 3 % of the span."""
    kept = np.ones(n_points, bool)
    for start in rng.integers(n_points, size=3):
        kept[start : start + rng.integers(n_points // 33)] = False
    return CADENCE_DAYS * np.arange(n_points), kept


def coloured(rng, n_points, power):
    """Gaussian noise of unit variance whose spectrum is `power(cycles a sample)`."""
    frequency = np.fft.rfftfreq(8 * n_points)[1:]
    waves = np.sqrt(power(frequency)) * rng.standard_normal(2 * len(frequency)).view(complex)
    series = np.fft.irfft(np.append(0, waves))[:n_points]
    return (series - series.mean()) / series.std()


def flares(rng, n_points):
    onsets = (rng.random(n_points) < 0.01) * rng.pareto(1.5, n_points)
    return np.convolve(onsets, np.exp(-np.arange(20) / 1.5))[:n_points]


def red_noise(kind, seed, n_points=2000):
    """Times and fluxes with no period."""
    rng = np.random.default_rng([seed, RED_NOISES.index(kind)])
    time, kept = sampling(rng, n_points)
    knee = 10 ** rng.uniform(-3, -1.5)
    power = {
        "random walk": lambda f: f**-2.0,
        "flicker": lambda f: 1 / f,
        "smooth": lambda f: (1 + (f / knee) ** 2) ** -2.0,
        "white": np.ones_like,
    }.get(kind, lambda f: 1 / (1 + (f / knee) ** 2))
    flux = coloured(rng, n_points, power) + 10 ** rng.uniform(-2, -0.3) * rng.standard_normal(n_points)
    if kind == "flaring":
        flux += flares(rng, n_points)
    return time[kept], 1000 + flux[kept]


def periodic(kind, seed, n_points=4000):
    """Times, fluxes and the period, which is between 12 samples and an eighth of the span."""
    rng = np.random.default_rng([seed, 100 + PERIODIC.index(kind)])
    time, kept = sampling(rng, n_points)
    period = CADENCE_DAYS * np.exp(rng.uniform(np.log(12), np.log(n_points / 8)))
    phase = time / period + rng.random()
    if kind.startswith("spots"):
        flux, life = np.zeros(n_points), period * rng.uniform(2, 8)
        for peak in rng.uniform(-2 * life, time[-1] + 2 * life, int(2 * time[-1] / life) + 8):
            facing = np.cos(2 * np.pi * (phase * rng.normal(1, 0.01) + rng.random()))
            flux -= rng.uniform(0.3, 1) * np.exp(-0.5 * ((time - peak) / life) ** 2) * np.maximum(facing, 0)
    elif kind == "eclipses":
        width, depths = rng.uniform(0.015, 0.04), ((0, 1), (0.5, rng.uniform(0.1, 0.6)))
        flux = -sum(d * np.exp(-0.5 * (((phase - at + 0.5) % 1 - 0.5) / width) ** 2) for at, d in depths)
    else:
        flux = sum(np.sin(2 * np.pi * k * phase) / k**1.3 for k in range(1, 2 if kind == "sine" else 6))
    flux /= flux.std()
    if kind == "spots and planet":
        flux -= 1.5 * (time / (period * rng.uniform(0.1, 0.4)) % 1 < 0.04)
    flux += 10 ** rng.uniform(-1.7, -0.2) * rng.standard_normal(n_points)
    flux += rng.uniform(0, 0.5) * coloured(rng, n_points, lambda f: 1 / (1 + (f / 0.003) ** 2))
    flux += rng.choice((0, 0.5)) * flares(rng, n_points)
    return time[kept], 1000 + flux[kept], period
