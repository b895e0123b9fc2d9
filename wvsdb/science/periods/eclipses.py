"""Detached binaries: two eclipses of any depth, width and spacing, on a gently varying level."""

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
    whitened_products,
)
from wvsdb.science.periods.noise import Noise, fit_noise
from wvsdb.science.periods.series import N_DRIFTS, Series
from wvsdb.science.periods.trig import cos_sin

N_PARAMETERS = N_DRIFTS + 11
(
    ELLIPSOIDAL,
    REFLECTION,
    SPOTS,
    DEPTH,  # of the primary, mag
    DEPTH_RATIO,
    POINTEDNESS,  # -0.5 is flat-bottomed
    LOG_WIDTH,  # of half the primary, in phase
    LOG_WIDTH_RATIO,
    SPACING,  # the secondary's phase
    EPOCH,  # of the primary, days
    FREQUENCY,
) = range(N_DRIFTS, N_PARAMETERS)

SHARE, ORBIT_DAYS, ORBIT_WIDTH = 0.15, 2.0, 1.2  # of all periodic stars; their lognormal periods
WIDTH_SIGMA = 0.38
MAX_HALF_WIDTH, MIN_HALF_DAYS = 0.2, 0.02
# [1 if infrared, family]: its share, depth ratio and that ratio's sigma, the sigmas of spacing and of
# log width ratio, and the primary's median depth in mag. Twins cannot lose more than half their light.
# A cool companion that is invisible in the optical still shows its eclipse in the mid-infrared.
FAMILIES = np.array(
    [
        [
            (0.04, 0.6, 0.35, 0.12, 0.3, 0.4),  # eccentric; the broadest, so it guides the fit
            (0.06, 0.7, 0.3, 0.012, 0.1, 0.4),  # slightly eccentric, or spotted
            (0.38, 0.96, 0.08, 0.0015, 0.04, 0.33),  # twins
            (0.44, 0.47, 0.15, 0.003, 0.05, 0.45),  # unequal stars
            (0.12, 0.14, 0.06, 0.003, 0.05, 1.2),  # a faint companion
        ],
        [
            (0.12, 0.7, 0.25, 0.12, 0.3, 0.3),
            (0.08, 0.75, 0.22, 0.012, 0.1, 0.3),
            (0.32, 0.96, 0.08, 0.001, 0.03, 0.3),
            (0.47, 0.55, 0.16, 0.001, 0.05, 0.35),
            (0.01, 0.18, 0.08, 0.003, 0.05, 0.35),
        ],
    ]
)
DEPTH_WIDTH = 0.65


@kernel()
def typical_half_width(frequency: float) -> float:
    """Half an eclipse, in phase: Kepler's third law, for stars that grow a little with the period."""
    return float(min(0.085 * np.sqrt(frequency), 0.15))


@kernel(fastmath=True)
def _profile(phase: float, inverse_width: float, pointedness: float) -> tuple[float, float, float, float]:
    """A dip of unit depth, and its derivatives by pointedness, phase and log width."""
    x = (phase - np.rint(phase)) * inverse_width
    q = max(1 - x * x, 0.0)
    q5 = q * q * q * q * q
    slope = -2 * x * (2 * q * (1 - pointedness) + 6 * pointedness * q5)
    return q * q + pointedness * (q5 - q) * q, (q5 - q) * q, slope * inverse_width, -slope * x


@kernel(fastmath=True)
def _fill_periodic(time: Floats, p: Floats, rows: Floats) -> None:
    """Fill the periodic rows, and take the periodic part from the residuals."""
    frequency, epoch, spacing, pointedness = p[FREQUENCY], p[EPOCH], p[SPACING], p[POINTEDNESS]
    depth, ratio, ellipsoidal, reflection, spots = (
        p[DEPTH],
        p[DEPTH_RATIO],
        p[ELLIPSOIDAL],
        p[REFLECTION],
        p[SPOTS],
    )
    inverse, inverse2 = np.exp(-p[LOG_WIDTH]), np.exp(-p[LOG_WIDTH] - p[LOG_WIDTH_RATIO])
    # Few rows a loop, or the compiler gives up proving that they do not overlap and does not vectorise.
    for i in range(len(time)):
        cos, sin = cos_sin(frequency * (time[i] - epoch))
        rows[ELLIPSOIDAL, i], rows[REFLECTION, i], rows[SPOTS, i] = cos * cos - sin * sin, cos, sin
    for i in range(len(time)):
        rows[DEPTH, i], rows[POINTEDNESS, i], rows[EPOCH, i], rows[LOG_WIDTH, i] = _profile(
            frequency * (time[i] - epoch), inverse, pointedness
        )
    for i in range(len(time)):
        rows[DEPTH_RATIO, i], rows[FREQUENCY, i], rows[SPACING, i], rows[LOG_WIDTH_RATIO, i] = _profile(
            frequency * (time[i] - epoch) - spacing, inverse2, pointedness
        )
    for first, second in (
        (DEPTH, DEPTH_RATIO),
        (POINTEDNESS, FREQUENCY),
        (EPOCH, SPACING),
        (LOG_WIDTH, LOG_WIDTH_RATIO),
    ):
        scale = 1.0 if first == DEPTH else depth
        scale2 = depth if first == DEPTH else -depth * ratio if first == EPOCH else depth * ratio
        for i in range(len(time)):
            rows[first, i] = scale * (rows[first, i] + ratio * rows[second, i])
            rows[second, i] *= scale2
    for i in range(len(time)):
        level = ellipsoidal * rows[ELLIPSOIDAL, i] + reflection * rows[REFLECTION, i] + spots * rows[SPOTS, i]
        rows[N_PARAMETERS, i] -= level + depth * rows[DEPTH, i]
    for i in range(len(time)):
        cos, sin = rows[REFLECTION, i], rows[SPOTS, i]
        slope = rows[EPOCH, i] + 2 * np.pi * (spots * cos - reflection * sin - 4 * ellipsoidal * cos * sin)
        rows[EPOCH, i], rows[FREQUENCY, i] = -frequency * slope, (time[i] - epoch) * slope


def eclipse_curve(parameters: Floats, time: Floats) -> Floats:
    """A trial's periodic part at these times."""
    rows = np.zeros((N_PARAMETERS + 1, len(time)))
    _fill_periodic(time, parameters, rows)
    curve: Floats = -rows[N_PARAMETERS]
    return curve


@kernel()
def _priors(series: Series, p: Floats, family: Floats, depth: float) -> tuple[Floats, Floats, float]:
    """A family's means and sigmas, and the log of what its other priors add to the evidence."""
    mean, sigma = start_priors(series, p)
    half_width = typical_half_width(p[FREQUENCY])
    # Wide eclipses mean close stars, which must distort each other; twins folded at half the orbit do not.
    tide = np.exp(2 * p[LOG_WIDTH]) * (1.5 + 2.5 * depth)
    slack = (2.0 if series.infrared else 1.0) * tide + 0.005 * depth
    mean[ELLIPSOIDAL], sigma[ELLIPSOIDAL] = tide, 0.55 * slack
    mean[REFLECTION], sigma[REFLECTION], sigma[SPOTS] = 0.15 * tide, 0.4 * slack, 0.4 * slack
    mean[DEPTH], sigma[DEPTH] = depth, depth
    mean[DEPTH_RATIO], sigma[DEPTH_RATIO] = family[1], family[2]
    mean[POINTEDNESS], sigma[POINTEDNESS] = 0.2, 0.3
    mean[LOG_WIDTH], sigma[LOG_WIDTH], sigma[LOG_WIDTH_RATIO] = np.log(half_width), WIDTH_SIGMA, family[4]
    mean[SPACING], sigma[SPACING] = 0.5, family[3]
    mean[EPOCH], sigma[EPOCH] = p[EPOCH], half_width / p[FREQUENCY]
    sigma[FREQUENCY] = half_width / series.time[-1]
    log_prior = np.log(SHARE * family[0] * half_width * sigma[FREQUENCY] * depth) + 3 * LOG_ROOT_2PI
    log_prior += log_lognormal(depth, family[5], DEPTH_WIDTH)
    return mean, sigma, log_prior + log_lognormal(p[FREQUENCY], 1 / ORBIT_DAYS, ORBIT_WIDTH)


@kernel()
def _make_physical(p: Floats) -> None:
    """Keep the parameters in range, with the deeper eclipse as the primary."""
    if p[DEPTH_RATIO] > 1.1:
        p[DEPTH], p[DEPTH_RATIO] = p[DEPTH] * p[DEPTH_RATIO], 1 / p[DEPTH_RATIO]
        p[EPOCH], p[SPACING] = p[EPOCH] + p[SPACING] / p[FREQUENCY], 1 - p[SPACING]
        p[LOG_WIDTH], p[LOG_WIDTH_RATIO] = p[LOG_WIDTH] + p[LOG_WIDTH_RATIO], -p[LOG_WIDTH_RATIO]
        p[REFLECTION], p[SPOTS] = -p[REFLECTION], -p[SPOTS]
    p[DEPTH], p[DEPTH_RATIO] = max(p[DEPTH], 0.0), max(p[DEPTH_RATIO], 0.0)
    p[POINTEDNESS] = min(max(p[POINTEDNESS], -0.5), 1.0)
    narrowest = min(MIN_HALF_DAYS * p[FREQUENCY], 0.03)
    p[LOG_WIDTH] = min(max(p[LOG_WIDTH], np.log(narrowest)), np.log(MAX_HALF_WIDTH))
    p[LOG_WIDTH_RATIO] = min(max(p[LOG_WIDTH_RATIO], -1.0), 1.0)
    p[SPACING] = min(max(p[SPACING], 0.1), 0.9)


@kernel()
def _descend(
    series: Series, noise: Noise, p: Floats, families: Floats, guide: int, n_steps: int
) -> tuple[Floats, float, Floats, float]:
    """Improve `p` in place under the priors of one family, halving a step that does not help.

    Returns the residuals, the number fitted, each family's log evidence and the frequency's error.
    """
    depth, trial = max(p[DEPTH], series.spread), p.copy()
    rows, products = np.empty((0, 0)), np.empty((0, 0))
    change, misfit, n_fitted, frequency_err = np.zeros(N_PARAMETERS), np.inf, 0.0, 0.0
    for iteration in range(n_steps + 1):
        for k in range(N_PARAMETERS):
            trial[k] = p[k] + change[k]
            change[k] /= 3
        trial[FREQUENCY] = max(trial[FREQUENCY], p[FREQUENCY] / 2)
        _make_physical(trial)
        trial_rows = start_rows(series, trial)
        _fill_periodic(series.time, trial, trial_rows)
        trial_products = whitened_products(trial_rows, noise)
        mean, sigma, _ = _priors(series, trial, families[guide], depth)
        step = solve(trial_products, trial, mean, sigma)
        if iteration == 0 or step.misfit < misfit:
            rows, products, change, misfit = trial_rows, trial_products, step.change, step.misfit
            n_fitted, frequency_err = step.n_fitted, step.last_sigma
            for k in range(N_PARAMETERS):
                p[k] = trial[k]
            if step.gain < 0.3:
                break
    log_evidence, guide_gain = np.empty(len(families)), 0.0
    for j in range(len(families)):
        mean, sigma, log_prior = _priors(series, p, families[j], depth)
        step = solve(products, p, mean, sigma)
        log_evidence[j] = noise.log_norm - (step.misfit - step.gain) / 2 + step.log_occam + log_prior
        guide_gain = step.gain if j == guide else guide_gain
    for j in range(len(families)):
        log_evidence[j] -= guide_gain / 2  # a gain that the steps did not realise is not counted
    return rows[N_PARAMETERS], n_fitted, log_evidence, frequency_err


def start_eclipses(
    frequency: float, epoch: float, half_width: float, depth: float, depth2: float, spacing: float
) -> Floats:
    """Parameters from a rough fold."""
    p = np.zeros(N_PARAMETERS)
    p[DEPTH:] = depth, depth2 / depth, 0.2, np.log(half_width), 0.0, spacing, epoch, frequency
    p[EPOCH] -= round(epoch * frequency) / frequency  # near the middle, where it hardly depends on the period
    return p


def start_relatives(p: Floats) -> list[Floats]:
    """Starts at twice the period if one eclipse hardly shows, and at half if the two look alike."""
    frequency, epoch, half_width, depth = p[FREQUENCY], p[EPOCH], np.exp(p[LOG_WIDTH]), p[DEPTH]
    starts = []
    if depth > 0 and p[DEPTH_RATIO] < 0.6:
        starts.append(start_eclipses(frequency / 2, epoch, half_width / 2, depth, depth, 0.5))
    if depth > 0 and p[DEPTH_RATIO] > 0.55 and abs(p[SPACING] - 0.5) < half_width:
        starts.append(start_eclipses(frequency * 2, epoch, half_width * 2, depth, depth / 10, 0.5))
    for start in starts:
        start[:N_DRIFTS] = p[:N_DRIFTS]
    return starts


def eclipse_times(series: Series, trial: Trial) -> Floats:
    """The middle of each eclipse that the data caught."""
    p = trial.parameters
    eclipses = [(0.0, p[LOG_WIDTH])]
    if p[DEPTH] * p[DEPTH_RATIO] > 2 * np.sqrt(trial.noise.scale):
        eclipses.append((p[SPACING], p[LOG_WIDTH] + p[LOG_WIDTH_RATIO]))
    caught: set[float] = set()
    for centre, log_width in eclipses:
        phase = p[FREQUENCY] * (series.time - p[EPOCH]) - centre
        cycle = np.rint(phase)
        caught.update((centre + cycle[np.abs(phase - cycle) < 0.7 * np.exp(log_width)]).tolist())
    times: Floats = p[EPOCH] + np.array(sorted(caught)) / p[FREQUENCY]
    return times


def start_miscounts(p: Floats, first: float, last: float) -> list[Floats]:
    """Starts with one or two eclipses more, or fewer, between those at two times."""
    starts = []
    for extra in (-1.0, -0.5, 0.5, 1.0):
        start = p.copy()
        start[FREQUENCY] += extra / (last - first)
        if start[FREQUENCY] > 0:
            start[EPOCH] = first + (p[EPOCH] - first) * p[FREQUENCY] / start[FREQUENCY]
            starts.append(start)
    return starts


def screen_eclipses(series: Series, noise: Noise, p: Floats) -> float:
    """Improve a start in place, and return a rough log evidence."""
    return float(_descend(series, noise, p, FAMILIES[int(series.infrared), :1], 0, 3)[2][0])


def noise_around(series: Series, start: Floats) -> Noise:
    """The noise that a start leaves."""
    residual = series.value - start[:N_DRIFTS] @ series.drifts - eclipse_curve(start, series.time)
    variance = fit_noise(series, residual, series.variance, 1.0, False).variance
    return fit_noise(series, residual, variance, float(N_PARAMETERS - N_DRIFTS), True)


def fit_eclipses(series: Series, noise: Noise, start: Floats) -> Trial:
    """Fit a start and its noise in turn."""
    families, p, guide = FAMILIES[int(series.infrared)], start.copy(), 0
    for iteration in range(3):
        residual, n_fitted, log_evidence, frequency_err = _descend(series, noise, p, families, guide, 5)
        if iteration < 2:
            noise = fit_noise(series, residual, noise.variance, n_fitted, True)
            guide = int(log_evidence.argmax())
    total = float(np.logaddexp.reduce(log_evidence))
    return Trial(float(p[FREQUENCY]), frequency_err, total, True, True, p, residual, noise)
