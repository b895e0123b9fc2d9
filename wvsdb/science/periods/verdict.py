"""From fitted trials to a period, its uncertainty, its false-alarm probability and a verdict."""

import math
from dataclasses import replace

import numpy as np

from wvsdb.science.periods.aliases import is_near_two_orbits, is_survey_rhythm, name_alias, slowest_alias
from wvsdb.science.periods.eclipses import DEPTH, eclipse_times, fit_eclipses
from wvsdb.science.periods.evidence import Trial, fit_aperiodic
from wvsdb.science.periods.modes import fundamental_period, second_mode
from wvsdb.science.periods.noise import fit_noise, without_walk
from wvsdb.science.periods.series import TIMESCALES_DAYS, Series, number_visits
from wvsdb.science.periods.solution import PeriodSolution, RivalKind
from wvsdb.science.periods.trials import best_of, periodic_part, same_peak
from wvsdb.science.periods.waves import fit_wave, refit_wave, screen_waves

# Leads are differences of log evidence.
MAX_FALSE_ALARM = 0.01
HARMONIC_LEADS = (5.5, 3.0)  # over the double or the half: from the ground, where nights differ; for WISE
ALIAS_LEAD = 7.0  # a star that runs early or late can favour an alias
SPOTTED_LEAD = 10.0  # in the optical, a dark night or a spot can pass for a secondary eclipse
SECURE_PRECISION = 0.002  # of the period, at two standard deviations
BEYOND_DOUBT = 120.0  # a lead over noise that needs no second look
SURVEY_RHYTHM_COST = 12.0
ONE_PHASE = 0.95  # a window this strong sees one phase only, and any slow change fits there
ALTERNATION_MAG = 0.12  # by which a blended star may differ between alternate orbits
PULSATION_REACH = 12.0  # a second mode makes up for this much against an orbit
MIN_ECLIPSES = 3  # any period that divides their distance fits two
VISIT_GAP_DAYS = (0.5, 5.0)  # from the ground; for WISE
TWO_VISITS_LEAD = 3.5  # the most that they may add
MIN_VISITS, DOMINANT_SHARE = 6, 0.4
N_STRETCHES = 6
SLOW_TIMESCALE = TIMESCALES_DAYS.index(50.0)  # a walk this slow is no dip


def _lead_without_best_visits(series: Series, aperiodic: Trial, best: Trial) -> float:
    """The lead once the two visits that favour the period most are left out, if they dominate it.

    A young star's two dips, or one visit of bad frames, can fold well at some period.
    """
    visit = number_visits(series.time, VISIT_GAP_DAYS[series.infrared])
    if visit[-1] + 1 < MIN_VISITS:
        return math.inf
    before, after = (without_walk(best.noise, trial.residual) for trial in (aperiodic, best))
    support = np.maximum(np.bincount(visit, (before**2 - after**2) / best.noise.variance), 0)
    second, first = np.argsort(support, kind="stable")[-2:]
    if support[first] + support[second] < DOMINANT_SHARE * support.sum():
        return math.inf
    muting = np.where((visit == first) | (visit == second), 1e5, 1.0)
    rest = series._replace(variance=series.variance * muting)
    noise = fit_noise(rest, best.residual, best.noise.variance * muting, 1.0, True)
    if best.detached:
        refitted = fit_eclipses(rest, noise, best.parameters)
    else:
        refitted = best_of(refit_wave(rest, noise, best.parameters))
    return refitted.log_evidence - fit_aperiodic(rest, refitted.noise.variance).log_evidence


def _share_of_dips_met(series: Series, best: Trial) -> float:
    """The weight of a binary's evidence: dips at other times, or eclipses that fail to come, speak of chance."""
    if len(eclipse_times(series, best)) < MIN_ECLIPSES:
        return 0.0
    deep_mag = best.parameters[DEPTH] / 2
    in_eclipse = periodic_part(best, series.time) > deep_mag
    left = (
        without_walk(best.noise, best.residual) if best.noise.timescale >= SLOW_TIMESCALE else best.residual
    )
    limit = np.maximum(deep_mag, 5 * np.sqrt(best.noise.scale * series.variance))
    met, missed = np.count_nonzero(in_eclipse), np.count_nonzero(np.where(in_eclipse, -left, left) > limit)
    return max(1 - 1.5 * int(missed) / max(int(met), 1), 0.0)


def _lead_over_slow_change(series: Series, aperiodic: Trial, best: Trial, min_frequency: float) -> float:
    """The lead over a wave too slow to be searched, if the best one is its alias."""
    slow = slowest_alias(best.wave_frequency, series.infrared)
    if slow >= min_frequency:
        return math.inf
    slow = max(slow, 0.2 / float(series.time[-1]))
    _, cosine, sine = screen_waves(series, aperiodic.noise, np.array([slow]))[0].tolist()
    return best.log_evidence - best_of(fit_wave(series, aperiodic.noise, slow, cosine, sine)).log_evidence


def _is_artefact(series: Series, best: Trial) -> bool:
    """Whether the cadence sees the wave at one phase only, or WISE's alternate orbits alone could make it."""
    if abs(np.exp(2j * np.pi * best.wave_frequency * series.time).mean()) > ONE_PHASE:
        return True
    if series.infrared and is_near_two_orbits(best.wave_frequency, 0.04):
        return bool(np.ptp(periodic_part(best, series.time)) < ALTERNATION_MAG)
    return False


def _lead_over_noise(series: Series, aperiodic: Trial, best: Trial, min_frequency: float) -> float:
    lead = best.log_evidence - aperiodic.log_evidence
    if _is_artefact(series, best):
        return min(lead, 0.0)
    if lead > 0:  # the noise may only have lost for want of knowing the outliers
        lead = min(lead, best.log_evidence - fit_aperiodic(series, best.noise.variance).log_evidence)
    if lead > 0 and best.detached:
        lead *= _share_of_dips_met(series, best)
    if 0 < lead < BEYOND_DOUBT:
        lead = min(lead, _lead_without_best_visits(series, aperiodic, best) + TWO_VISITS_LEAD)
        lead = min(lead, _lead_over_slow_change(series, aperiodic, best, min_frequency))
    if is_survey_rhythm(best.wave_frequency, series.infrared, 0.5 / float(series.time[-1])):
        lead = min(lead, lead / 2) - SURVEY_RHYTHM_COST
    return lead


def _timing_scatter(series: Series, best: Trial) -> float:
    """By how much the curve runs early and late, in units of its timing errors; at least 1.

    Real stars keep imperfect time, which the formal error of a period leaves out.
    """
    step_days = 1e-3 / best.frequency
    slope = periodic_part(best, series.time + step_days) - periodic_part(best, series.time)
    stretch = np.arange(len(slope)) * N_STRETCHES // len(slope)
    weighted = slope / best.noise.variance
    pull = np.bincount(stretch, weighted * without_walk(best.noise, best.residual))
    stiffness = np.bincount(stretch, weighted * slope) * best.noise.scale
    return math.sqrt(max(float(np.sum(pull**2 / (stiffness + 1e-300))) / (N_STRETCHES - 2), 1.0))


def _rival_kind(series: Series, best: Trial, rival: Trial) -> RivalKind:
    if same_peak(series, best.frequency / 2, rival.frequency):
        return "double"
    if same_peak(series, best.frequency, rival.frequency / 2):
        return "half"
    resolution = 0.5 / float(series.time[-1])
    return name_alias(best.wave_frequency, rival.wave_frequency, series.infrared, resolution)


def _is_harmonic(series: Series, best: Trial, rival: Trial) -> bool:
    return _rival_kind(series, best, rival) in ("double", "half")


def _lead_needed(series: Series, best: Trial, rival: Trial) -> float:
    """Evidence is as good as its model, so more is asked where that is known to fall short."""
    if best.detached and best.noise.ratio > 0.5 and not series.infrared:
        return SPOTTED_LEAD
    return HARMONIC_LEADS[series.infrared] if _is_harmonic(series, best, rival) else ALIAS_LEAD


def weigh(
    series: Series, aperiodic: Trial, trials: list[Trial], min_frequency: float
) -> tuple[Trial, PeriodSolution]:
    """The best trial, and the solution but for its curves and epoch."""
    best, mode = best_of(trials), None
    lead = _lead_over_noise(series, aperiodic, best, min_frequency)
    orbit, pulsation = (
        max((t.log_evidence for t in trials if t.eclipsing == kind), default=math.nan)
        for kind in (True, False)
    )
    # Under the noise model a Bayes factor has a mean of 1, so it passes K at most once in K.
    false_alarm = math.exp(-max(lead, 0.0))
    pulsations = [
        t for t in trials if not t.eclipsing and t.log_evidence > best.log_evidence - PULSATION_REACH
    ]
    if false_alarm <= MAX_FALSE_ALARM and pulsations and (mode := second_mode(series, best_of(pulsations))):
        # With that mode taken out, the first stands clearer of its aliases.
        series = series._replace(value=series.value - periodic_part(mode, series.time))
        others = (t for t in pulsations if not same_peak(series, t.frequency, mode.frequency))
        trials = [refit_wave(series, mode.noise, t.parameters)[0] for t in others]
        best = best_of(trials)
    period = 1 / best.frequency
    solution = PeriodSolution(
        false_alarm_probability=false_alarm,
        shape="eclipsing" if best.eclipsing else "pulsating",
        candidate_period=period,
        log_likelihood_ratio=lead,
        orbit_log_odds=orbit - pulsation,
    )
    if false_alarm > MAX_FALSE_ALARM:
        return best, solution
    period_err = best.frequency_err * period**2 * _timing_scatter(series, best)
    solution = replace(solution, period=period, period_err=period_err, verdict="secure")
    if mode:
        second = 1 / mode.frequency
        solution = replace(
            solution, second_period=second, fundamental_period=fundamental_period(period, second)
        )
    rivals = [t for t in trials if not same_peak(series, t.frequency, best.frequency)]
    doubts = [t.log_evidence - best.log_evidence + _lead_needed(series, best, t) for t in rivals]
    if sum(map(math.exp, doubts)) > 1:
        # An alias comes before a double or a half, which the star's class may yet settle.
        aliases = [
            t
            for t, doubt in zip(rivals, doubts, strict=True)
            if doubt > 0 and not _is_harmonic(series, best, t)
        ]
        rival = best_of(aliases or rivals)
        kind = _rival_kind(series, best, rival)
        solution = replace(solution, verdict="ambiguous", rival_period=1 / rival.frequency, rival_kind=kind)
    elif 2 * period_err > SECURE_PRECISION * period:
        rival_period = period + 2 * period_err
        solution = replace(
            solution, verdict="ambiguous", rival_period=rival_period, rival_kind="nearby period"
        )
    return best, solution
