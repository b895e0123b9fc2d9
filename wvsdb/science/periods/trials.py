"""Propose periods, and fit the promising ones."""

import numpy as np

from wvsdb.science.arrays import Floats
from wvsdb.science.periods.dips import find_dips, fold_combs, search_combs
from wvsdb.science.periods.eclipses import (
    FREQUENCY,
    fit_eclipses,
    screen_eclipses,
    start_eclipses,
    start_relatives,
)
from wvsdb.science.periods.evidence import Trial
from wvsdb.science.periods.noise import Noise, without_walk
from wvsdb.science.periods.peaks import leading_peaks
from wvsdb.science.periods.scan import make_grid, periodogram
from wvsdb.science.periods.series import N_DRIFTS, Series
from wvsdb.science.periods.waves import fit_wave, screen_waves

N_PEAKS, N_SLOW_PEAKS, SLOW_FREQUENCY = 20, 4, 0.02
PEAK_FLOOR = 0.5  # of the highest power
MAX_WAVE_FITS, MAX_ECLIPSE_STARTS, MAX_ECLIPSE_FITS = 4, 8, 3
WITHIN_REACH = 15.0  # a screened log evidence this far behind the best may still win once fitted
CLEAR_LEAD = 25.0
MIN_SHARPNESS = 0.3  # a wave with minima this sharp may be a pair of eclipses


def best_of(trials: list[Trial]) -> Trial:
    return max(trials, key=lambda trial: trial.log_evidence)


def same_peak(series: Series, frequency: float, other: float) -> bool:
    """Whether two folds drift apart by less than half a cycle over the series."""
    return bool(abs(frequency - other) * series.time[-1] < 0.25)


def peak_frequencies(series: Series, value: Floats, noise: Noise, limits: tuple[float, float]) -> Floats:
    """The periodogram's leading peaks between two frequencies."""
    grid = make_grid(2 * float(series.time[-1]), 1 / limits[1], 1 / limits[0])
    powers = periodogram(series.time, value, np.sqrt(noise.variance), grid, PEAK_FLOOR)
    # A slow star has dozens of aliases of equal power, which could crowd out the true peak.
    n_slow = max(int((SLOW_FREQUENCY - grid.first) / grid.step), 0)
    positions = np.concatenate((leading_peaks(powers, N_PEAKS), leading_peaks(powers[:n_slow], N_SLOW_PEAKS)))
    return grid.first + grid.step * positions


def _wave_trials(series: Series, noise: Noise, frequencies: Floats, known: list[Trial]) -> list[Trial]:
    screened = screen_waves(series, noise, frequencies)
    fitted, trials = [trial.frequency for trial in known if not trial.eclipsing], list[Trial]()
    for j in np.argsort(-screened[:, 0], kind="stable"):
        if screened[j, 0] < screened[:, 0].max() - WITHIN_REACH or len(trials) == 2 * MAX_WAVE_FITS:
            break
        if not any(same_peak(series, frequencies[j], other) for other in fitted):
            fitted.append(frequencies[j])
            trials += fit_wave(series, noise, float(frequencies[j]), *screened[j, 1:].tolist())
    return trials


def _eclipse_trials(
    series: Series, aperiodic: Trial, waves: list[Trial], limits: tuple[float, float]
) -> list[Trial]:
    dips, depth, level = find_dips(series, aperiodic.residual)
    frequencies, epochs = search_combs(dips, *limits)
    for wave in waves:
        p = wave.parameters
        if wave.eclipsing and p[N_DRIFTS + 2] > MIN_SHARPNESS * abs(p[N_DRIFTS]):
            frequencies, epochs = np.append(frequencies, p[-2]), np.append(epochs, p[-1])
    if len(frequencies) == 0:
        return []
    folds = fold_combs(series, depth, dips, frequencies, epochs)
    folds = folds[(folds[:, 0] > 0) & (folds[:, 1] >= limits[0]) & (folds[:, 1] <= limits[1])]
    starts: list[Floats] = []
    for fold in folds[np.argsort(-folds[:, 0], kind="stable")].tolist():
        if len(starts) == MAX_ECLIPSE_STARTS or fold[0] < 0.4 * folds[:, 0].max():
            break
        if not any(abs(fold[1] - start[FREQUENCY]) * series.time[-1] < fold[3] / 2 for start in starts):
            starts.append(start_eclipses(*fold[1:]))
    if not starts:
        return []

    # Dips start with their full weight, whatever the aperiodic fit made of them.
    believed = depth >= aperiodic.residual - level
    variance = np.where(believed & (depth > 0), series.variance, aperiodic.noise.variance)
    noise = white_noise(series, variance, depth, float(folds[:, 0].max()))
    scores = []
    for start in starts:
        start[:N_DRIFTS] = aperiodic.parameters
        start[0] += level
        scores.append(screen_eclipses(series, noise, start))
    trials: list[Trial] = []
    for j in np.argsort(scores, kind="stable")[::-1]:
        if len(trials) == MAX_ECLIPSE_FITS or scores[j] < max(scores) - 2 * WITHIN_REACH:
            break
        if not any(abs(starts[j][FREQUENCY] - trial.frequency) < 5 * trial.frequency_err for trial in trials):
            trials.append(fit_eclipses(series, noise, starts[j]))
    best = best_of(trials)
    for start in start_relatives(best.parameters):
        if not any(same_peak(series, start[FREQUENCY], trial.frequency) for trial in trials):
            start[:N_DRIFTS] = best.parameters[:N_DRIFTS]
            trials.append(fit_eclipses(series, best.noise, start))
    return trials


def white_noise(series: Series, variance: Floats, depth: Floats, score: float) -> Noise:
    scale = float(np.mean(depth**2 / variance)) * np.exp(-2 * score / len(depth))
    filter = np.zeros((3, len(depth)))
    filter[2] = variance**-0.5
    return Noise(variance, float(scale), 0.0, 0, filter, 0.0)


def search_trials(series: Series, aperiodic: Trial, limits: tuple[float, float]) -> list[Trial]:
    """Every explanation worth weighing, with a frequency between the limits."""
    noise = aperiodic.noise
    trials = _wave_trials(series, noise, peak_frequencies(series, aperiodic.residual, noise, limits), [])
    best = best_of([aperiodic, *trials])
    if (
        noise.ratio > 0.3
        and noise.timescale > 1
        and (best.noise.ratio > 1 or best.log_evidence < aperiodic.log_evidence + CLEAR_LEAD)
    ):
        # Slow changes own the periodogram; a quicker period may lie beneath them.
        quick = peak_frequencies(series, without_walk(noise, aperiodic.residual), noise, limits)
        trials += _wave_trials(series, noise, quick, trials)
    trials += _eclipse_trials(series, aperiodic, trials, limits)
    return [trial for trial in trials if limits[0] <= trial.frequency <= limits[1]]
