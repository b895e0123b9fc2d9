"""Propose periods, and fit the promising ones."""

from collections.abc import Iterator

import numpy as np

from wvsdb.science.arrays import Floats
from wvsdb.science.periods.dips import find_dips, fold_combs, search_combs
from wvsdb.science.periods.eclipses import (
    FREQUENCY,
    eclipse_curve,
    eclipse_times,
    fit_eclipses,
    screen_eclipses,
    start_eclipses,
    start_miscounts,
    start_relatives,
)
from wvsdb.science.periods.evidence import Trial
from wvsdb.science.periods.noise import Noise, white_noise, without_walk
from wvsdb.science.periods.peaks import leading_peaks
from wvsdb.science.periods.scan import make_grid, periodogram
from wvsdb.science.periods.series import N_DRIFTS, Series
from wvsdb.science.periods.waves import fit_wave, screen_waves, wave_curve

N_PEAKS = (32, 16)  # from the ground, whose aliases are many; and for WISE
N_SLOW_PEAKS, SLOW_FREQUENCY = 4, 0.02
PEAK_FLOOR = 0.5  # of the highest power
MAX_WAVE_FITS, MAX_ECLIPSE_STARTS, MAX_ECLIPSE_FITS = 4, 10, 3
WITHIN_REACH = 12.0  # a screened log evidence this far behind the best may still win once fitted
CLEAR_LEAD = 30.0
MIN_SHARPNESS = 0.33  # a wave with minima this sharp may be a pair of eclipses
FEW_ECLIPSES = 8

Limits = tuple[float, float]  # the lowest and highest frequency, cycles a day


def best_of(trials: list[Trial]) -> Trial:
    return max(trials, key=lambda trial: trial.log_evidence)


def periodic_part(trial: Trial, time: Floats) -> Floats:
    return (eclipse_curve if trial.detached else wave_curve)(trial.parameters, time)


def same_peak(series: Series, frequency: float, other: float) -> bool:
    """Whether two folds drift apart by less than 0.3 cycles over the series."""
    return bool(abs(frequency - other) * series.time[-1] < 0.15)


def peak_frequencies(series: Series, value: Floats, noise: Noise, limits: Limits) -> Floats:
    """The periodogram's leading peaks."""
    grid = make_grid(2 * float(series.time[-1]), 1 / limits[1], 1 / limits[0])
    # Where the star's changes outweigh the errors, a precise point deserves no more say than another.
    err = np.sqrt(noise.variance + min(noise.ratio, 2.0))
    powers = periodogram(series.time, value, err, grid, PEAK_FLOOR)
    # A slow star has dozens of aliases of equal power, which could crowd out the true peak.
    slow = leading_peaks(powers[: max(int((SLOW_FREQUENCY - grid.first) / grid.step), 0)], N_SLOW_PEAKS)
    return grid.first + grid.step * np.concatenate((leading_peaks(powers, N_PEAKS[series.infrared]), slow))


def _wave_fits(
    series: Series, noise: Noise, value: Floats, limits: Limits, known: list[Trial]
) -> Iterator[list[Trial]]:
    """Fit the peaks of `value` that are not yet `known`, best first, while they are within reach."""
    frequencies = peak_frequencies(series, value, noise, limits)
    screened = screen_waves(series, noise, frequencies)
    order = np.argsort(-screened[:, 0], kind="stable")
    fitted = [trial.frequency for trial in known if not trial.eclipsing]
    most = len(fitted) + MAX_WAVE_FITS
    for frequency, (score, cosine, sine) in zip(
        frequencies[order].tolist(), screened[order].tolist(), strict=True
    ):
        if score < screened[order[0], 0] - WITHIN_REACH or len(fitted) == most:
            return
        if not any(same_peak(series, frequency, other) for other in fitted):
            fitted.append(frequency)
            yield fit_wave(series, noise, frequency, cosine, sine)


def _is_sharp(wave: Trial) -> bool:
    return bool(
        wave.eclipsing and wave.parameters[N_DRIFTS + 2] > MIN_SHARPNESS * abs(wave.parameters[N_DRIFTS])
    )


def _eclipse_starts(
    series: Series, aperiodic: Trial, waves: list[Trial], limits: Limits
) -> tuple[list[Floats], Noise]:
    """The best different folds of the dips, and a noise model to compare them under."""
    dips, depth, level = find_dips(series, aperiodic.residual)
    groups = search_combs(series, depth, dips, limits)
    for wave in filter(_is_sharp, waves):
        groups.append(fold_combs(series, depth, dips, wave.parameters[-2:-1], wave.parameters[-1:]))
    if not groups:
        return [], aperiodic.noise
    folds = np.concatenate(groups)
    ranked = folds[np.argsort(-folds[:, 0], kind="stable")[: 6 * MAX_ECLIPSE_STARTS]].tolist()
    # A rough fold can miss the middle of a narrow eclipse, so each group's best comb is tried regardless.
    favoured = [max(group[:2].tolist()) for group in groups]
    starts: list[Floats] = []
    for score, frequency, epoch, half_width, *rest in (ranked[0], *favoured, *ranked[1:]):
        if len(starts) == MAX_ECLIPSE_STARTS:
            break
        if score <= 0.45 * ranked[0][0] or not limits[0] <= frequency <= limits[1]:
            continue
        if not any(abs(frequency - start[FREQUENCY]) * series.time[-1] < half_width / 2 for start in starts):
            starts.append(start_eclipses(frequency, epoch, half_width, *rest))
            starts[-1][:N_DRIFTS] = aperiodic.parameters
            starts[-1][0] += level
    if not starts:
        return [], aperiodic.noise
    # Dips start with their full weight, whatever the aperiodic fit made of them.
    is_dip = (depth >= aperiodic.residual - level) & (depth > 0)
    variance = np.where(is_dip, series.variance, aperiodic.noise.variance)
    scale = np.mean(depth**2 / variance) * np.exp(-2 * ranked[0][0] / len(depth))  # what the best fold leaves
    return starts, white_noise(variance, float(scale))


def _eclipse_fits(series: Series, aperiodic: Trial, waves: list[Trial], limits: Limits) -> list[Trial]:
    starts, noise = _eclipse_starts(series, aperiodic, waves, limits)
    scores = [screen_eclipses(series, noise, start) for start in starts]
    trials: list[Trial] = []
    for score, start in sorted(zip(scores, starts, strict=True), key=lambda pair: -pair[0]):
        if len(trials) == MAX_ECLIPSE_FITS or score < max(scores) - 2 * WITHIN_REACH:
            break
        if not any(abs(start[FREQUENCY] - trial.frequency) < 3 * trial.frequency_err for trial in trials):
            trials.append(fit_eclipses(series, noise, start))
    if not trials or best_of(trials).log_evidence < aperiodic.log_evidence - WITHIN_REACH:
        return trials

    def fit_new(starts: list[Floats], noise: Noise) -> None:
        for start in starts:
            if not any(same_peak(series, start[FREQUENCY], trial.frequency) for trial in trials):
                trials.append(fit_eclipses(series, noise, start))

    best = best_of(trials)
    fit_new(start_relatives(best.parameters), best.noise)
    best = best_of(trials)
    times = eclipse_times(series, best)
    if len(times) > 1:
        gaps, span_days = np.diff(times), times[-1] - times[0]
        if len(times) <= FEW_ECLIPSES or gaps.max() > 0.8 * span_days:
            fit_new(start_miscounts(best.parameters, times[0], times[-1]), best.noise)
    return trials


def search_trials(series: Series, aperiodic: Trial, limits: Limits) -> list[Trial]:
    """Every explanation worth weighing. Searches that a clear leader makes pointless are skipped."""
    noise, clear = aperiodic.noise, aperiodic.log_evidence + CLEAR_LEAD
    waves = _wave_fits(series, noise, aperiodic.residual, limits, [])
    trials = next(waves, [])
    wave = best_of([aperiodic, *trials])
    if wave.log_evidence < clear or any(map(_is_sharp, trials)) or _leaves_dips(series, wave):
        trials += _eclipse_fits(series, aperiodic, trials, limits)
    if best_of([wave, *trials]).log_evidence < wave.log_evidence + CLEAR_LEAD:
        others = [trial for pair in waves for trial in pair]
        best = best_of([wave, *trials, *others])
        if noise.ratio > 0.3 and noise.timescale > 1 and (best.noise.ratio > 2 or best.log_evidence < clear):
            # Slow changes own the periodogram; a quicker period may lie beneath them.
            quick = without_walk(noise, aperiodic.residual)
            others += [t for pair in _wave_fits(series, noise, quick, limits, trials + others) for t in pair]
        trials += others
    return [trial for trial in trials if limits[0] <= trial.frequency <= limits[1]]


def _leaves_dips(series: Series, wave: Trial) -> bool:
    """Whether a wave leaves much unexplained, as one fitted to a harmonic of eclipses does."""
    return bool(np.mean(wave.residual**2) > 0.25 * series.spread**2)
