"""Smooth light curves: a Fourier series, read either as a pulsation or as half an orbit.

Parameters are the drifts, a cosine and a sine for each of `HARMONICS`, and the wave's frequency; phase
is counted from a time kept beside them.
"""

import numpy as np

from wvsdb.science.arrays import Floats
from wvsdb.science.kernels import kernel
from wvsdb.science.periods.evidence import (
    LOG_ROOT_2PI,
    Trial,
    log_lognormal,
    solve,
    start_priors,
    start_rows,
    take_step,
    whitened_products,
)
from wvsdb.science.periods.noise import Noise, fit_noise
from wvsdb.science.periods.series import N_DRIFTS, Series
from wvsdb.science.periods.templates import Template, templates_near
from wvsdb.science.periods.trig import cos_sin

HARMONICS = (1.0, 2.0, 0.5, 3.0, 1.5, 4.0, 2.5, 5.0, 3.5, 6.0)  # the halves belong to an orbit
N_PARAMETERS = N_DRIFTS + 2 * len(HARMONICS) + 1
SCREENING_SIGMAS = (1.0, 0.3, 0.2, 0.15)  # of the first harmonics, in units of the series' spread
UNEQUAL_MAXIMA_SIGMA = 0.06  # spots on a binary, in units of the amplitude
SHORTEST_ORBIT_DAYS = 0.235  # contact binaries grow rare below this, and stop near 0.2
FLAT_SIGMA = 10.0  # in units of the series' spread


@kernel(fastmath=True)
def _rows(series: Series, parameters: Floats, origin: float) -> Floats:
    rows, size = start_rows(series, parameters), len(parameters)
    time, slope, residual, frequency = series.time, rows[size - 1], rows[size], parameters[size - 1]
    for i in range(len(time)):
        slope[i] = 0.0
    for k in range(N_DRIFTS, size - 1, 2):
        harmonic, a, b = HARMONICS[(k - N_DRIFTS) // 2], parameters[k], parameters[k + 1]
        cos, sin = rows[k], rows[k + 1]
        for i in range(len(time)):
            cos[i], sin[i] = cos_sin(harmonic * frequency * (time[i] - origin))
        for i in range(len(time)):
            residual[i] -= a * cos[i] + b * sin[i]
            slope[i] += 2 * np.pi * harmonic * (time[i] - origin) * (b * cos[i] - a * sin[i])
    return rows


@kernel()
def screen_waves(series: Series, noise: Noise, frequencies: Floats) -> Floats:
    """For each frequency, rows of a rough log evidence, and the sinusoid's cosine and sine terms."""
    result = np.empty((len(frequencies), 3))
    parameters = np.zeros(N_DRIFTS + 2 * len(SCREENING_SIGMAS) + 1)
    for j in range(len(frequencies)):
        parameters[-1] = frequencies[j]
        mean, sigma = start_priors(series, parameters)
        for k in range(2 * len(SCREENING_SIGMAS)):
            sigma[N_DRIFTS + k] = SCREENING_SIGMAS[k // 2] * series.spread
        step = solve(whitened_products(_rows(series, parameters, 0.0), noise), parameters, mean, sigma)
        left = max(step.misfit - step.gain, 1e-9) / len(series.time)
        result[j, 0] = step.log_occam - len(series.time) / 2 * np.log(left) - np.log(frequencies[j])
        result[j, 1], result[j, 2] = step.change[N_DRIFTS], step.change[N_DRIFTS + 1]
    return result


@kernel()
def _recentre(parameters: Floats, origin: float) -> float:
    """Rotate the terms so that the sinusoid is a pure cosine, and return the new origin."""
    turns = np.arctan2(parameters[N_DRIFTS + 1], parameters[N_DRIFTS]) / (2 * np.pi)
    for k in range(N_DRIFTS, N_PARAMETERS - 1, 2):
        cos, sin = cos_sin(HARMONICS[(k - N_DRIFTS) // 2] * turns)
        a, b = parameters[k], parameters[k + 1]
        parameters[k], parameters[k + 1] = a * cos + b * sin, b * cos - a * sin
    return float(origin + turns / parameters[-1])


@kernel()
def _priors(series: Series, parameters: Floats, row: Floats) -> tuple[Floats, Floats, float]:
    """A template's means and sigmas, and the log of what its other priors add to the evidence."""
    shape = Template(
        row[0], row[1], row[2], row[3], row[4], row[5], row[6], row[7], row[8], row[9], row[10], row[11], row[12]
    )  # fmt: skip
    mean, sigma = start_priors(series, parameters)
    amplitude = max(parameters[N_DRIFTS], 0.02 * series.spread)
    z = complex(shape.sharpness + shape.sharpness_per_mag * min(amplitude, 0.3), shape.skew)
    for k in range(N_DRIFTS + 2, N_PARAMETERS - 1, 2):
        harmonic = HARMONICS[(k - N_DRIFTS) // 2]
        order = int(harmonic)
        if order == harmonic:
            term, fading = complex(amplitude, 0), amplitude / shape.decay
            for _ in range(order - 1):
                term, fading = term * z, fading * shape.decay
            mean[k], mean[k + 1] = term.real, term.imag
            sigma[k], sigma[k + 1] = fading * shape.sharpness_sigma, fading * shape.skew_sigma
        elif shape.is_orbit:
            sigma[k] = amplitude * shape.inequality_sigma * shape.decay**order
            sigma[k + 1] = amplitude * min(UNEQUAL_MAXIMA_SIGMA, shape.inequality_sigma) * 0.5**order
        else:
            sigma[k] = sigma[k + 1] = 1e-4 * amplitude
    flat = FLAT_SIGMA * series.spread
    mean[N_DRIFTS], sigma[N_DRIFTS], sigma[N_DRIFTS + 1] = amplitude, flat, flat
    # Swap the stand-in Gaussians of amplitude, phase and frequency for their real priors.
    log_prior = np.log(shape.share * flat**2 / amplitude * sigma[-1]) + LOG_ROOT_2PI
    if shape.is_orbit:
        log_prior -= min(max(SHORTEST_ORBIT_DAYS - 2 / parameters[-1], 0.0) / 0.012, 3.5) ** 2 / 2
    log_prior += log_lognormal(amplitude, shape.amplitude_mag, shape.amplitude_width)
    return mean, sigma, log_prior + log_lognormal(parameters[-1], 1 / shape.wave_days, shape.wave_width)


@kernel()
def _improve(
    series: Series, noise: Noise, parameters: Floats, origin: float, templates: Floats
) -> tuple[Floats, float, Floats, Floats]:
    """Step under the best template. Returns the residuals and the number fitted; then, for each
    template, rows of its log evidence and frequency error, and of its parameters."""
    rows = _rows(series, parameters, origin)
    products = whitened_products(rows, noise)
    scores, solutions = np.empty((len(templates), 2)), np.empty((len(templates), N_PARAMETERS))
    change, n_fitted, best = parameters, 0.0, 0
    for j in range(len(templates)):
        mean, sigma, log_prior = _priors(series, parameters, templates[j])
        step = solve(products, parameters, mean, sigma)
        scores[j, 0] = noise.log_norm - (step.misfit - step.gain) / 2 + step.log_occam + log_prior
        scores[j, 1] = step.last_sigma
        for k in range(N_PARAMETERS):
            solutions[j, k] = parameters[k] + step.change[k]
        if j == 0 or scores[j, 0] > scores[best, 0]:
            change, n_fitted, best = step.change, step.n_fitted, j
    return take_step(rows, parameters, change), n_fitted, scores, solutions


def fit_wave(series: Series, noise: Noise, frequency: float, cosine: float, sine: float) -> list[Trial]:
    """Fit the peak near a frequency, from its sinusoid. Returns it as a pulsation and as an orbit.

    Each trial's parameters end with the origin of its phases.
    """
    parameters = np.zeros(N_PARAMETERS + 1)
    parameters[N_DRIFTS], parameters[N_DRIFTS + 1], parameters[-2] = cosine, sine, frequency
    return refit_wave(series, noise, parameters)


def refit_wave(series: Series, noise: Noise, start: Floats) -> list[Trial]:
    """`fit_wave` from a trial's parameters."""
    parameters, frequency, origin = start[:-1].copy(), float(start[-2]), float(start[-1])
    templates = templates_near(frequency, series.infrared)
    for iteration in range(3):
        origin = _recentre(parameters, origin)
        parameters[-1] = max(parameters[-1], frequency / 2)
        residual, n_fitted, scores, solutions = _improve(series, noise, parameters, origin, templates)
        if iteration < 2:
            noise = fit_noise(series, residual, noise.variance, n_fitted, True)
    trials = []
    for waves in (1, 2):
        log_evidence = np.where(templates[:, 0] == waves - 1, scores[:, 0], -np.inf)
        best = log_evidence.argmax()
        trials.append(
            Trial(
                max(float(solutions[best, -1]), frequency / 2) / waves,
                float(scores[best, 1]) / waves,
                float(np.logaddexp.reduce(log_evidence)),
                waves == 2,
                False,
                np.append(solutions[best], origin),
                residual,
                noise,
            )
        )
    return trials


@kernel(fastmath=True)
def wave_curve(parameters: Floats, time: Floats) -> Floats:
    """A trial's periodic part at these times."""
    curve, frequency, origin = np.zeros(len(time)), parameters[-2], parameters[-1]
    for k in range(N_DRIFTS, N_PARAMETERS - 1, 2):
        harmonic, a, b = HARMONICS[(k - N_DRIFTS) // 2], parameters[k], parameters[k + 1]
        for i in range(len(time)):
            cos, sin = cos_sin(harmonic * frequency * (time[i] - origin))
            curve[i] += a * cos + b * sin
    return curve
