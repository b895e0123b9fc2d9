"""Features of the folded curve.

They are measured on the *cycle*, the time from one minimum to the next, which is half of a binary's orbit.
A star then has the same features whether the period search called it a binary or a pulsator, and what
differs between odd and even cycles is measured apart.
"""

import dataclasses
import math

import numpy as np

from wvsdb.science.arrays import Floats
from wvsdb.science.features.harmonics import amplitudes_and_phases, fourier_design, solve_ridge
from wvsdb.science.features.sample import Sample, correlation, median
from wvsdb.science.lightcurve.barycentre import JD_MINUS_MJD
from wvsdb.science.lightcurve.noise import MAD_TO_SIGMA
from wvsdb.science.periods.solution import FoldedFit

_ORDER = 6
# Pulls each term towards 0 as one more point would, and high ones harder: it decides only in phase gaps.
_PENALTY = np.concatenate(([1e-9], 0.05 * np.repeat(np.arange(1.0, _ORDER + 1), 2) ** 2))
# Columns of a series over two cycles: the harmonics of one cycle, and the first three between them.
_EVEN_COLUMNS = [0, *(4 * harmonic + part for harmonic in range(1, _ORDER + 1) for part in (-1, 0))]
_ODD_COLUMNS = [1, 2, 5, 6, 9, 10]
_CYCLE = fourier_design(np.arange(100) / 100, _ORDER)
# Edges of the bins of phase on each side of the minimum: narrow where an eclipse would be.
_PROFILE_EDGES = np.array([0.03, 0.07, 0.12, 0.19, 0.28, 0.39])
_PROFILE_BINS = len(_PROFILE_EDGES) + 1
_ORBIT_EDGES = np.array([0.04, 0.08, 0.16, 0.34, 0.42, 0.46])  # from the primary minimum, in orbits
_OUTLIER_SIGMA = 2.5
_SECOND_MINIMUM_DEPTH = {True: 0.05, False: 0.35}  # of the first, by whether the fit is of eclipses


def fit_features(fit: FoldedFit, is_eclipsing: bool) -> dict[str, float]:
    """The minima of the period search's own fit."""
    n, deepest, highest = len(fit.mag), int(fit.mag.argmax()), int(fit.mag.argmin())
    amplitude_mag = fit.mag[deepest] - fit.mag[highest]
    depth = (np.concatenate((fit.mag[deepest:], fit.mag[:deepest])) - fit.mag[highest]) / amplitude_mag
    prominence = depth - np.maximum(np.minimum.accumulate(depth), np.minimum.accumulate(depth[::-1])[::-1])
    second = int(prominence.argmax())
    minima = 2 if prominence[second] > _SECOND_MINIMUM_DEPTH[is_eclipsing] else 1
    cycles = 2 if is_eclipsing else minima
    is_shallow = depth < 0.5
    features = {
        "minima_per_period": minima,
        "cycle_days": fit.period / cycles,
        "fit_amplitude_mag": amplitude_mag,
        "epoch_min_bjd": JD_MINUS_MJD + fit.epoch + fit.period * deepest / n,
        "epoch_max_bjd": JD_MINUS_MJD + fit.epoch + fit.period * highest / n,
        "minimum_width": cycles * (is_shallow.argmax() + is_shallow[::-1].argmax()) / n,
        "fit_median_depth": median(depth),
        # A pulsator's minima are all alike, as a twin binary's are.
        "second_minimum_depth": prominence[second] if cycles == 2 else 1.0,
        "second_minimum_shift": abs(second / n - 0.5) if minima == 2 else 0.0,
    }
    return features


def _profile(sample: Sample, phase: Floats) -> dict[str, float]:
    """Mean magnitudes in bins around the minimum, from 0 for the brightest to 1 for the faintest."""
    from_minimum = (phase + 0.5) % 1 - 0.5
    bins = np.searchsorted(_PROFILE_EDGES, np.abs(from_minimum)) + _PROFILE_BINS * (from_minimum > 0)
    weight = np.bincount(bins, sample.weight, 2 * _PROFILE_BINS).reshape(2, -1)
    total = np.bincount(bins, sample.weight * sample.mag, 2 * _PROFILE_BINS).reshape(2, -1)
    both = total.sum(0) / weight.sum(0)
    filled = np.flatnonzero(weight.sum(0))
    both = np.interp(np.arange(_PROFILE_BINS), filled, both[filled])
    depth_mag = both.max() - both.min()
    sides = total[:, 2:6].sum(1) / weight[:, 2:6].sum(1)
    features = {
        f"profile_{index}": level for index, level in enumerate((both[1:6] - both.min()) / depth_mag, 1)
    }
    return features | {"profile_depth_mag": depth_mag, "profile_asymmetry": (sides[0] - sides[1]) / depth_mag}


def _orbit_levels(sample: Sample, phase: Floats, amplitude_mag: float) -> dict[str, float]:
    """The wings of each eclipse, which are flat in a detached binary and slope in a contact one."""
    bins = np.searchsorted(_ORBIT_EDGES, np.abs((phase / 2 + 0.5) % 1 - 0.5))
    total, weight = (
        np.bincount(bins, each, len(_ORBIT_EDGES) + 1) for each in (sample.weight * sample.mag, sample.weight)
    )
    levels = (total / weight - total[3] / weight[3]) / amplitude_mag
    return {
        "primary_flank": levels[1],
        "primary_wing": levels[2],
        "secondary_wing": levels[4],
        "secondary_flank": levels[5],
        "secondary_level": levels[6],
    }


def _modulation(
    sample: Sample, fit: FoldedFit, fit_mag: Floats, sigmas: Floats, cycle_days: float
) -> dict[str, float]:
    """Signs that the curve differs from cycle to cycle, from its residuals in robust sigmas."""
    sigmas = np.minimum(np.maximum(sigmas, -3), 3)
    size = np.abs(sigmas)
    size -= size.mean()
    slope = np.abs(fit(sample.time + 0.02 * cycle_days) - fit_mag)
    is_close = sample.time[1:] - sample.time[:-1] < max(0.15 * cycle_days, 0.01)
    return {
        "residual_memory": correlation(sigmas[1:][is_close], sigmas[:-1][is_close]),
        "residual_on_slope": correlation(size, slope - slope.mean()),
        "residual_on_level": correlation(size, fit_mag - fit_mag.mean()),
    }


def _fourier(sample: Sample, phase: Floats) -> dict[str, float]:
    """Weighted Fourier terms, and what they leave."""
    n, weight = len(sample.mag), sample.weight
    double = fourier_design(phase / 2, 2 * _ORDER)
    design, odd_design = double[:, _EVEN_COLUMNS], double[:, _ODD_COLUMNS]
    series = solve_ridge(design, sample.mag, weight, _PENALTY / n)
    amplitude_mag, phase_rad = amplitudes_and_phases(series)
    ratio = amplitude_mag / amplitude_mag[0]
    smooth_mag = _CYCLE @ series
    residual = sample.mag - design @ series
    odd_series = solve_ridge(odd_design, residual, weight, _PENALTY[1:7] / n)
    left = residual - odd_design @ odd_series
    variance, left_variance = weight @ (sample.mag - weight @ sample.mag) ** 2, weight @ left**2
    n_free = max(n - len(series) - len(odd_series), n / 4)
    noise_variance = left_variance * n / n_free

    order = np.argsort(phase / 2 % 1)
    steps = np.abs(np.diff(sample.mag[order]))
    step_weight = 1 / (1 / weight[order][1:] + 1 / weight[order][:-1])
    step_weight /= step_weight.sum()
    visit_weight = np.bincount(sample.visit, weight)
    visit_left = np.bincount(sample.visit, weight * left)
    features = {
        "a1_mag": amplitude_mag[0],
        "a2_ratio": ratio[1],
        "a3_ratio": ratio[2],
        "high_harmonic_ratio": math.sqrt(ratio[3:] @ ratio[3:]),
        "rise_share": (smooth_mag.argmin() - smooth_mag.argmax()) / len(smooth_mag) % 1,
        "odd_even_depth": abs(odd_series[::2].sum()) / amplitude_mag[0],
        "odd_even_f": (weight @ residual**2 - left_variance) / len(odd_series) / (left_variance / n_free),
        "residual_share": noise_variance / variance,
        "residual_to_amplitude": math.sqrt(noise_variance) / amplitude_mag[0],
        "residual_visit_f": visit_left
        @ (visit_left / visit_weight)
        / len(visit_left)
        / (left_variance / n_free),
        "fold_roughness": step_weight @ steps**2 / (2 * variance),
    }
    for harmonic in (2, 3, 4):
        relative_rad = phase_rad[harmonic - 1] - harmonic * phase_rad[0]
        # Scaled by the amplitude, so that the phase of a term lost in noise carries no weight.
        features[f"a{harmonic}_cos"] = ratio[harmonic - 1] * math.cos(relative_rad)
        features[f"a{harmonic}_sin"] = ratio[harmonic - 1] * math.sin(relative_rad)
    return features


def _rr_lyrae_relations(
    fourier: dict[str, float], amplitude_mag: float, cycle_days: float
) -> dict[str, float]:
    """Offsets from the slopes along which RRab stars lie, since trees cut only along their axes.

    Short-period Cepheids have the same shapes at longer periods.
    """
    phi31_rad = (math.atan2(fourier["a3_sin"], fourier["a3_cos"]) + math.pi / 2) % math.tau - math.pi / 2
    return {
        "period_for_amplitude": math.log10(cycle_days) + 0.2 * amplitude_mag,
        "period_for_rise": math.log10(cycle_days) - 0.5 * fourier["rise_share"],
        "phi31_for_period_rad": phi31_rad - 4 * cycle_days,
    }


def fold_features(sample: Sample, fit: FoldedFit, cycle_days: float) -> dict[str, float]:
    """Features of the points themselves, folded. Points far from the fit count for less."""
    fit_mag = fit(sample.time)
    residual = sample.mag - fit_mag
    sigmas = (residual - median(residual)) * np.sqrt(sample.weight)
    sigmas /= max(MAD_TO_SIGMA * median(np.abs(sigmas)), 1e-12)
    weight = sample.weight / np.maximum(np.abs(sigmas) / _OUTLIER_SIGMA, 1) ** 3 + 1e-12
    robust = dataclasses.replace(sample, weight=weight / weight.sum())
    phase = (sample.time - fit.epoch - fit.period * fit.mag.argmax() / len(fit.mag)) / cycle_days
    fourier = _fourier(robust, phase)
    return (
        fourier
        | _rr_lyrae_relations(fourier, fit.amplitude_mag, cycle_days)
        | _profile(robust, phase)
        | _orbit_levels(robust, phase, fit.amplitude_mag)
        | _modulation(sample, fit, fit_mag, sigmas, cycle_days)
    )
