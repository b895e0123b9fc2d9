"""Features of the visits' levels, which show changes that are far smaller than one exposure's noise."""

import math

import numpy as np

from wvsdb.science.arrays import Floats, Ints
from wvsdb.science.features.sample import Pairs, Sample, correlation, median
from wvsdb.science.lightcurve.curve import Band
from wvsdb.science.lightcurve.noise import MAD_TO_SIGMA
from wvsdb.science.periods.series import LONG_GAP_DAYS, number_visits

_MIN_VISIT_POINTS = 3
_LEVEL_NOISE = 1.15  # an interquartile mean's error over a plain mean's
_ZERO_POINT_MAG = 0.006  # by which a constant star's level strays


def _levels(visit: Ints, mag: Floats) -> tuple[Floats, Ints]:
    """Each visit's interquartile mean, which a few smeared frames leave alone, and its number of points."""
    counts = np.bincount(visit)
    totals = np.concatenate(([0], np.cumsum(mag[np.lexsort((mag, visit))])))
    ends, trimmed = np.cumsum(counts), counts // 4
    return (totals[ends - trimmed] - totals[ends - counts + trimmed]) / (counts - 2 * trimmed), counts


def _weighted_offsets(levels: Floats, counts: Ints, eras: Ints) -> Floats:
    """The full visits' offsets from the mean of their era, scaled to the noise of one point."""
    full = np.flatnonzero(counts >= _MIN_VISIT_POINTS)
    levels, counts, eras = levels[full], counts[full], eras[full]
    means = np.bincount(eras, levels * counts) / np.bincount(eras, counts)
    return np.asarray((levels - means[eras]) * np.sqrt(counts))


def _largest_step_mag(levels: Floats, counts: Ints, eras: Ints, variance: float) -> float:
    totals = np.bincount(eras, counts)
    means, totals = np.bincount(eras, levels * counts)[totals > 0] / totals[totals > 0], totals[totals > 0]
    errors = np.sqrt(variance * (1 / totals[1:] + 1 / totals[:-1]))
    return float(np.max(np.abs(np.diff(means)) - 3 * errors, initial=0))


def visit_features(first: Band, second: Band | None, pairs: Pairs | None, sample: Sample) -> dict[str, float]:
    levels, counts = _levels(sample.visit, sample.mag)
    # Even a constant star can read differently after WISE's hibernation, so each side has its own mean.
    eras = number_visits(sample.time[np.cumsum(counts) - 1], LONG_GAP_DAYS)
    is_full = counts >= _MIN_VISIT_POINTS
    offsets, n = _weighted_offsets(levels, counts, eras), counts[is_full]
    if (n_free := len(n) - np.count_nonzero(np.bincount(eras[is_full]))) < 1:
        return {}
    # The noise is measured, since quoted errors are too small in crowded fields, or missing.
    within = (sample.mag - levels[sample.visit])[is_full[sample.visit]]
    variance = (_LEVEL_NOISE * MAD_TO_SIGMA * median(np.abs(within))) ** 2 * n.sum() / (n.sum() - len(n))
    sigmas = offsets / np.sqrt(variance + n * _ZERO_POINT_MAG**2)
    chi2, spread = sigmas @ sigmas, 2 / (9 * n_free)
    features = {
        "visit_sigma": (np.cbrt(chi2 / n_free) - 1 + spread) / math.sqrt(spread),  # Wilson and Hilferty
        "visit_scatter_mag": math.sqrt(max(offsets @ offsets - n_free * variance, 0) / n.sum()),
        "gap_step_mag": _largest_step_mag(levels[is_full], n, eras[is_full], variance),
    }
    if len(n) < 4:
        return features
    steps, double_steps = sigmas[1:] - sigmas[:-1], sigmas[2:] - sigmas[:-2]
    features["visit_roughness"] = steps @ steps / (2 * chi2)
    features["visit_alternation"] = double_steps @ double_steps / (steps @ steps)
    if second is not None and pairs is not None:
        visit = sample.visit[pairs.first]
        offsets1, offsets2 = (
            _weighted_offsets(*_levels(visit, mag), eras)
            for mag in (first.mag[pairs.first], second.mag[pairs.second])
        )
        if len(offsets1) >= 4:
            features["visit_band_correlation"] = correlation(offsets1, offsets2)
    return features
