"""Propose periods, and fit the promising ones."""

from collections.abc import Iterator
from itertools import chain

import numpy as np

from wvsdb.science.arrays import Floats
from wvsdb.science.periods.aliases import strong_aliases
from wvsdb.science.periods.dips import MAX_ANCHORS, find_dips, fold_combs, search_combs
from wvsdb.science.periods.eclipses import (
    FREQUENCY,
    eclipse_curve,
    eclipse_times,
    fit_eclipses,
    noise_around,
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
MAX_ALIAS_HOPS = 4
RED_RATIO = 2.0  # residuals whose walk has this many times the white variance may hide a better period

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
    series: Series, noise: Noise, frequencies: Floats, known: list[Trial], reach: float = WITHIN_REACH
) -> Iterator[list[Trial]]:
    """Fit the frequencies that are not yet `known`, best first, while they are within reach."""
    screened = screen_waves(series, noise, frequencies)
    order = np.argsort(-screened[:, 0], kind="stable")
    fitted = [trial.frequency for trial in known if not trial.eclipsing]
    most = len(fitted) + MAX_WAVE_FITS
    for frequency, (score, cosine, sine) in zip(
        frequencies[order].tolist(), screened[order].tolist(), strict=True
    ):
        if score < screened[order[0], 0] - reach or len(fitted) == most:
            return
        if not any(same_peak(series, frequency, other) for other in fitted):
            fitted.append(frequency)
            yield fit_wave(series, noise, frequency, cosine, sine)


def _is_sharp(wave: Trial) -> bool:
    return bool(
        wave.eclipsing and wave.parameters[N_DRIFTS + 2] > MIN_SHARPNESS * abs(wave.parameters[N_DRIFTS])
    )


def _screened_starts(series: Series, aperiodic: Trial, waves: list[Trial], limits: Limits) -> list[Floats]:
    """The best different folds of the dips and of any sharp waves, improved and ranked."""
    dips, depth, believed = find_dips(series, aperiodic.residual)
    groups = search_combs(series, believed, dips, limits)
    for wave in filter(_is_sharp, waves):
        groups.append(fold_combs(series, believed, dips, wave.parameters[-2:-1], wave.parameters[-1:]))
    if not groups:
        return []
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

    left = np.mean(believed**2 / series.variance) * np.exp(-2 * ranked[0][0] / len(depth))  # by the best fold
    noise = white_noise(series.variance + (depth - believed) ** 2 / (left + 1e-300), float(left))
    scores = [screen_eclipses(series._replace(value=believed), noise, start) for start in starts]
    order = sorted(range(len(starts)), key=lambda j: -scores[j])
    return [
        _levelled(starts[j], aperiodic, depth) for j in order if scores[j] > max(scores) - 2 * WITHIN_REACH
    ]


def _levelled(start: Floats, aperiodic: Trial, depth: Floats) -> Floats:
    """A start that was made on the depths of dips, moved to the level of the series."""
    start[:N_DRIFTS] += aperiodic.parameters
    start[0] += (aperiodic.residual - depth).mean()
    return start


def _wave_as_eclipses(series: Series, aperiodic: Trial, trials: list[Trial]) -> list[Trial]:
    """Fit eclipses at the best wave's period, if no comb led there.

    Combs rest on the deepest dips alone, and a few of those fit many long periods by chance.
    """
    wave = best_of([aperiodic, *(trial for trial in trials if trial.eclipsing and not trial.detached)])
    fitted = [factor * trial.frequency for trial in trials if trial.detached for factor in (0.5, 1, 2)]
    if wave is aperiodic or not fitted or any(same_peak(series, wave.frequency, f) for f in fitted):
        return []
    dips, depth, believed = find_dips(series, aperiodic.residual)
    if not len(anchors := dips[:MAX_ANCHORS]):
        return []
    combs = np.repeat((wave.wave_frequency, wave.frequency), len(anchors))
    score, *fold = max(fold_combs(series, believed, dips, combs, np.tile(anchors, 2)).tolist())
    if score <= 0:
        return []
    start = _levelled(start_eclipses(*fold), aperiodic, depth)
    fit = fit_eclipses(series, noise_around(series, start), start)
    return [fit, *(fit_eclipses(series, fit.noise, each) for each in start_relatives(fit.parameters))]


def _eclipse_fits(series: Series, aperiodic: Trial, waves: list[Trial], limits: Limits) -> list[Trial]:
    trials: list[Trial] = []
    for start in _screened_starts(series, aperiodic, waves, limits):
        is_new = all(abs(start[FREQUENCY] - trial.frequency) > 3 * trial.frequency_err for trial in trials)
        if is_new and len(trials) < MAX_ECLIPSE_FITS:
            trials.append(fit_eclipses(series, noise_around(series, start), start))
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


def _alias_fits(series: Series, noise: Noise, trials: list[Trial], limits: Limits) -> list[Trial]:
    """Fit the best wave's aliases, then those of any that beats it.

    The periodogram can rank the true period far down: red noise tilts it, and the daily alias of a
    sawtooth may be more like a sinusoid than the star is.
    """
    found: list[Trial] = []
    for _ in range(MAX_ALIAS_HOPS):
        best = best_of(trials + found)
        aliases = np.array([best.wave_frequency, *strong_aliases(best.wave_frequency, series.infrared)])
        aliases = aliases[(aliases > limits[0]) & (aliases < 2 * limits[1])]
        found += chain.from_iterable(_wave_fits(series, noise, aliases, trials + found, 2 * WITHIN_REACH))
        if best_of(trials + found) is best:
            break
    return found


def search_trials(series: Series, aperiodic: Trial, limits: Limits) -> list[Trial]:
    """Every explanation worth weighing. Searches that a clear leader makes pointless are skipped."""
    noise, clear = aperiodic.noise, aperiodic.log_evidence + CLEAR_LEAD
    peaks = peak_frequencies(series, aperiodic.residual, noise, limits)
    waves = _wave_fits(series, noise, peaks, [])
    trials = next(waves, [])
    first = best_of([aperiodic, *trials])
    if first.log_evidence < clear or any(map(_is_sharp, trials)) or _leaves_dips(series, first):
        trials += _eclipse_fits(series, aperiodic, trials, limits)
    best = best_of([first, *trials])
    if best.log_evidence < first.log_evidence + CLEAR_LEAD or best.noise.ratio > RED_RATIO:
        trials += chain.from_iterable(waves)
        best = best_of([first, *trials])
        is_slow = noise.ratio > 0.3 and noise.timescale > 1
        if is_slow and (best.noise.ratio > RED_RATIO or best.log_evidence < clear):
            # Slow changes own the periodogram; a quicker period may lie beneath them.
            quick = peak_frequencies(series, without_walk(noise, aperiodic.residual), noise, limits)
            trials += chain.from_iterable(_wave_fits(series, noise, quick, trials))
            best = best_of([first, *trials])
        if best.log_evidence < clear and not series.infrared:
            # A quick star that is seen on few nights looks like a slow walk, which then favours slow waves.
            white = white_noise(series.variance, series.spread**2)
            leading = peaks[np.argsort(-screen_waves(series, white, peaks)[:, 0])[:2]]
            trials += chain.from_iterable(_wave_fits(series, white, leading, trials))
            best = best_of([first, *trials])
        if (
            best is not aperiodic
            and not best.detached
            and (best.noise.ratio > RED_RATIO or not series.infrared)
        ):
            trials += _alias_fits(series, best.noise, trials, limits)
            best = best_of(trials)
        if best is not first and not best.detached and best.log_evidence > clear and _is_sharp(best):
            trials += _eclipse_fits(series, aperiodic, [best], limits)
    trials += _wave_as_eclipses(series, aperiodic, trials)
    return [trial for trial in trials if limits[0] <= trial.frequency <= limits[1]]


def _leaves_dips(series: Series, wave: Trial) -> bool:
    """Whether a wave leaves much unexplained, as one fitted to a harmonic of eclipses does."""
    return bool(np.mean(wave.residual**2) > 0.25 * series.spread**2)
