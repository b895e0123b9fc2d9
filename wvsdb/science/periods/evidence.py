"""Least squares with Gaussian priors under a noise model, and the evidence that ranks the fits.

A model is an array of rows [parameter + 1, point]: its derivative by each parameter, then the
residuals. The first parameters are the series' drifts and the last is the frequency. The evidence is
the likelihood averaged over the priors (Laplace's method), so it charges for every free parameter,
and through the frequency's prior for every period that could have been tried.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from wvsdb.science.arrays import Floats
from wvsdb.science.kernels import kernel
from wvsdb.science.periods.loops import inner_kernel
from wvsdb.science.periods.noise import GAIN, MEMORY, WHITEN, Noise, fit_noise, white_noise
from wvsdb.science.periods.series import N_DRIFTS, Series

DRIFT_SIGMAS = (3.0, 1.0, 2.0)  # in units of the series' spread
LOG_ROOT_2PI = 0.5 * float(np.log(2 * np.pi))


class Step(NamedTuple):
    """A Gauss-Newton step."""

    change: Floats
    misfit: float  # chi-squared plus the priors' penalty, before the step
    gain: float  # by which the step should lower it
    log_occam: float  # the log of the share of the prior that the data leave
    n_fitted: float  # the number of parameters that the data, not the priors, set
    last_sigma: float  # the uncertainty of the last parameter


@dataclass(frozen=True, slots=True)
class Trial:
    """One fitted explanation of a series."""

    frequency: float  # cycles a day; of the orbit, for a binary
    frequency_err: float
    log_evidence: float
    eclipsing: bool
    detached: bool  # `parameters` are those of `eclipses`, not of `waves`
    parameters: Floats
    residual: Floats
    noise: Noise

    @property
    def wave_frequency(self) -> float:
        """Of one rise and fall, which is where the periodogram peaks."""
        return self.frequency * (2 if self.eclipsing else 1)


@inner_kernel
def _dot(left: Floats, right: Floats) -> float:
    total = 0.0
    for i in range(len(left)):
        total += left[i] * right[i]
    return total


@kernel(fastmath=True)
def whitened_products(rows: Floats, noise: Noise) -> Floats:
    """The lower triangle of rows C^-1 rows^T, for the noise's covariance C."""
    size, n = rows.shape
    white, filter, norm = np.empty((size, n)), noise.filter, 1 / np.sqrt(noise.scale)
    if noise.ratio > 0:
        state = np.zeros(size)
        for i in range(n):
            kept, gain, whiten = filter[MEMORY, i], filter[GAIN, i], filter[WHITEN, i] * norm
            for row in range(size):
                surprise = rows[row, i] - kept * state[row]
                state[row] = kept * state[row] + gain * surprise
                white[row, i] = surprise * whiten
    else:
        for row in range(size):
            for i in range(n):
                white[row, i] = rows[row, i] * filter[WHITEN, i] * norm
    products = np.empty((size, size))
    for row in range(size):
        for other in range(row + 1):
            products[row, other] = _dot(white[row], white[other])
    return products


@kernel(fastmath=True)
def solve(products: Floats, parameters: Floats, mean: Floats, sigma: Floats) -> Step:
    """The step from `parameters` under independent Gaussian priors, by Cholesky's method."""
    size = len(parameters)
    factor, change = np.empty((size, size)), np.empty(size)
    misfit, gain, occam, n_fitted = products[size, size], 0.0, 1.0, 0.0
    for row in range(size):  # in units of each prior's sigma
        offset = (mean[row] - parameters[row]) / sigma[row]
        misfit += offset * offset
        pull, pivot = products[size, row] * sigma[row] + offset, products[row, row] * sigma[row] ** 2 + 1
        for column in range(row):
            value = products[row, column] * sigma[row] * sigma[column]
            for k in range(column):
                value -= factor[row, k] * factor[column, k]
            value *= factor[column, column]
            factor[row, column] = value
            pivot -= value * value
            pull -= value * change[column]
        factor[row, row] = 1 / np.sqrt(max(pivot, 1.0))  # the diagonal is kept inverted
        change[row] = pull * factor[row, row]
        gain += change[row] ** 2
        occam *= factor[row, row]
        n_fitted += 1 - factor[row, row] ** 2
    for row in range(size - 1, -1, -1):
        change[row] *= factor[row, row]
        for column in range(row):
            change[column] -= factor[row, column] * change[row]
        change[row] *= sigma[row]
    return Step(change, misfit, gain, np.log(occam), n_fitted, factor[size - 1, size - 1] * sigma[size - 1])


@kernel(fastmath=True)
def start_rows(series: Series, parameters: Floats) -> Floats:
    """A model's rows with only the drifts filled in, and taken from the residuals."""
    rows = np.empty((len(parameters) + 1, len(series.time)))
    residual, drifts = rows[len(parameters)], series.drifts
    for i in range(len(residual)):
        residual[i] = series.value[i]
    for k in range(N_DRIFTS):
        row, size = rows[k], parameters[k]
        for i in range(len(residual)):
            row[i] = drifts[k, i]
            residual[i] -= size * drifts[k, i]
    return rows


@kernel()
def start_priors(series: Series, parameters: Floats) -> tuple[Floats, Floats]:
    """Means and sigmas with the drifts filled in, and a frequency held to its present peak."""
    mean, sigma = np.zeros(len(parameters)), np.empty(len(parameters))
    mean[-1], sigma[-1] = parameters[-1], 0.15 / series.time[-1]
    for k in range(N_DRIFTS):
        mean[k], sigma[k] = 0.0, DRIFT_SIGMAS[k] * series.spread
    return mean, sigma


@kernel()
def log_lognormal(value: float, median: float, width: float) -> float:
    """The log of a density over `value`; lognormal, with a floor for the star that fits no rule."""
    density = np.exp(-0.5 * (np.log(value / median) / width) ** 2 - LOG_ROOT_2PI) / width
    return float(np.log((density + 3e-4) / value))


@kernel(fastmath=True)
def take_step(rows: Floats, parameters: Floats, change: Floats) -> Floats:
    """Move the parameters, and return the residuals that the linear model expects."""
    residual: Floats = rows[len(parameters)].copy()
    for k in range(len(parameters)):
        parameters[k] += change[k]
        row, size = rows[k], change[k]
        for i in range(len(residual)):
            residual[i] -= size * row[i]
    return residual


@kernel()
def _step_drifts(series: Series, noise: Noise, parameters: Floats) -> tuple[Floats, float, float]:
    rows = start_rows(series, parameters)
    mean, sigma = start_priors(series, parameters)
    step = solve(whitened_products(rows, noise), parameters, mean, sigma)
    log_evidence = noise.log_norm - (step.misfit - step.gain) / 2 + step.log_occam
    return take_step(rows, parameters, step.change), step.n_fitted, log_evidence


def fit_aperiodic(series: Series, variance: Floats | None = None) -> Trial:
    """The explanation that every period must beat: drifts and noise alone.

    `variance` is a first guess at each point's, from a fit that has already found the outliers.
    """
    parameters = np.zeros(N_DRIFTS)
    plain = white_noise(series.variance if variance is None else variance, series.spread**2)
    residual, n_fitted, _ = _step_drifts(series, plain, parameters)
    if variance is None:
        variance = fit_noise(series, residual, series.variance, n_fitted, False).variance
    for _ in range(2):
        noise = fit_noise(series, residual, variance, n_fitted, True)
        residual, n_fitted, log_evidence = _step_drifts(series, noise, parameters)
        variance = noise.variance
    return Trial(np.nan, np.nan, log_evidence, False, False, parameters, residual, noise)
