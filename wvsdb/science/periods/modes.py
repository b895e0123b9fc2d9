"""A pulsator's second mode, found in the residuals of its first."""

import math

import numpy as np

from wvsdb.science.periods.evidence import Trial, fit_aperiodic
from wvsdb.science.periods.noise import white_noise
from wvsdb.science.periods.series import Series
from wvsdb.science.periods.trials import peak_frequencies
from wvsdb.science.periods.waves import fit_wave, screen_waves

# Shorter over longer period. The first overtone and the fundamental give 0.74 in RR Lyrae stars, 0.69
# to 0.73 in Cepheids and 0.77 in delta Scuti stars; the second and first overtones give 0.80.
MIN_RATIO, MAX_FUNDAMENTAL_RATIO, MAX_RATIO = 0.685, 0.785, 0.81
RR_LYRAE_RATIOS, RR_LYRAE_DAYS = (0.738, 0.749), (0.3, 0.65)
LONGEST_DAYS = 10.0
MIN_LOG_EVIDENCE = 5.0
# Log priors, over that of a star with no other mode: the ratio is known, so few periods are tried.
RATIO_BONUS, RR_LYRAE_BONUS = 2.0, 5.0


def second_mode(series: Series, first: Trial) -> Trial | None:
    """The mode at a radial pulsator's period ratio, if it is the strongest signal that is left."""
    if first.frequency < 1 / LONGEST_DAYS:
        return None
    rest = series._replace(value=first.residual, spread=float(np.std(first.residual)) or series.spread)
    # The range takes in the first mode, lest an alias of its modulation pass for a second.
    limits = 0.62 * first.frequency, 1.55 * first.frequency
    frequencies = peak_frequencies(rest, rest.value, first.noise, limits)[:12]
    ratio = np.minimum(frequencies / first.frequency, first.frequency / frequencies)
    bonus = RATIO_BONUS * ((ratio > MIN_RATIO) & (ratio < MAX_RATIO))
    if RR_LYRAE_DAYS[0] < 1 / first.frequency < RR_LYRAE_DAYS[1]:
        bonus = RR_LYRAE_BONUS * ((ratio > RR_LYRAE_RATIOS[0]) & (ratio < RR_LYRAE_RATIOS[1]))
    if not bonus.any():
        return None
    # The first fit took the mode for red noise, under which its aliases look alike.
    noise = white_noise(first.noise.variance, rest.spread**2)
    screened = screen_waves(rest, noise, frequencies)
    best = int(np.argmax(screened[:, 0] + bonus))
    if bonus[best] == 0:
        return None
    mode = fit_wave(rest, noise, float(frequencies[best]), *screened[best, 1:].tolist())[0]
    lead = mode.log_evidence + bonus[best] - fit_aperiodic(rest, first.noise.variance).log_evidence
    return mode if lead > MIN_LOG_EVIDENCE else None


def fundamental_period(period: float, other: float) -> float:
    """The longer of two modes' periods, or NaN where their ratio is that of two overtones."""
    shorter, longer = sorted((period, other))
    return longer if shorter / longer < MAX_FUNDAMENTAL_RATIO else math.nan
