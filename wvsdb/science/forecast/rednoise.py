"""How a series differs from itself at each lag, and aperiodic noise that differs as much."""

from collections.abc import Iterator

import numpy as np

from wvsdb.science.arrays import Floats

_MIN_PAIRS = 8
_FIT_ROUNDS = 300


def variogram(value: Floats, max_lag: int) -> Floats:
    """Half the mean squared difference at lags 0 to `max_lag`, over observed pairs; NaN if they are few."""
    seen = ~np.isnan(value)
    centred = np.where(seen, value - np.nanmean(value), 0.0)
    size = 1 << (len(value) + max_lag).bit_length()
    ones, plain, squared = np.fft.rfft([seen, centred, centred**2], size)
    pairs = np.fft.irfft(np.abs(ones) ** 2)[: max_lag + 1]
    sums = np.fft.irfft((ones.conj() * squared).real - np.abs(plain) ** 2)[: max_lag + 1]
    return np.where(pairs > _MIN_PAIRS, np.maximum(sums, 0) / np.maximum(pairs, 1), np.nan)


def red_noise_like(value: Floats, max_lag: int, rng: np.random.Generator) -> Iterator[Floats]:
    """Endless Gaussian series with the gaps of `value`, and its variogram as far as that only rises.

    The noise is a fitted sum of white, rough (exponential) and smooth (Gaussian) parts on every time
    scale. Its autocorrelation never rises again, so it repeats at no lag.
    """
    lags = np.unique(np.geomspace(1, max_lag, 32).round().astype(np.int64))
    measured = variogram(value, max_lag)[lags]
    lags, measured = lags[measured > 0], measured[measured > 0]
    scales = np.geomspace(0.7, max_lag, 14)
    shapes = 1 - _correlations(lags.astype(np.float64), scales)
    # Multiplicative updates keep the shares positive. Short lags are the best measured.
    shares, weights = np.full(len(shapes), measured.mean() if len(lags) else 1.0), 1 / lags
    for _ in range(_FIT_ROUNDS if len(lags) else 0):
        model = shares @ shapes
        shares *= (shapes @ (weights * measured / model**2)) / (shapes @ (weights / model))

    size = 1 << max(len(value) + max_lag, 8 * max_lag).bit_length()
    covariance = shares @ _correlations(np.arange(size // 2 + 1.0), scales)
    amplitude = np.sqrt(np.maximum(np.fft.hfft(covariance), 0) / size)
    gaps = np.where(np.isnan(value), np.nan, 0.0)
    while True:
        pair = np.fft.fft(amplitude * rng.standard_normal(2 * size).view(np.complex128))[: len(value)]
        yield pair.real + gaps
        yield pair.imag + gaps


def _correlations(lags: Floats, scales: Floats) -> Floats:
    ratio = lags / scales[:, None]
    return np.vstack((lags == 0, np.exp(-ratio), np.exp(-np.minimum(ratio**2, 100))))
