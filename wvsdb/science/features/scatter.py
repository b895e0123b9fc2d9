"""Features that need no period: how the magnitudes are distributed, and how fast they change."""

import math

import numpy as np

from wvsdb.science.arrays import Floats
from wvsdb.science.features.sample import Pairs, Sample, correlation, median, quantiles
from wvsdb.science.kernels import kernel
from wvsdb.science.lightcurve.curve import Band
from wvsdb.science.lightcurve.noise import MAD_TO_SIGMA

_LEVELS = np.array([0.02, 0.1, 0.25, 0.5, 0.75, 0.9, 0.98])
# Between these lie lags of one orbit, two or three, four to seven, and the rest of a visit.
_LAG_EDGES_DAYS = np.array([0.03, 0.1, 0.23, 0.5, 2.0])
_LAG_NAMES = ("change_orbit", "change_hours", "change_half_day", "change_day")
_MAX_FOLLOWERS = 40
_OUTLIER_SIGMA = 3.0
_LONG_CURVE = 100
_CALIBRATION_MAG = 0.008  # how far the zero point strays from visit to visit


@kernel()
def _add_changes(time: Floats, mag: Floats, weight: Floats, total: Floats, total_weight: Floats) -> None:
    for i in range(len(time)):
        lag = 0
        for j in range(i + 1, min(i + _MAX_FOLLOWERS, len(time))):
            while lag < len(_LAG_EDGES_DAYS) and time[j] - time[i] > _LAG_EDGES_DAYS[lag]:
                lag += 1
            if lag == len(_LAG_EDGES_DAYS):
                break
            both = weight[i] * weight[j] / (weight[i] + weight[j])
            total[lag] += both * (mag[j] - mag[i]) ** 2
            total_weight[lag] += both


def _clipped(deviation: Floats) -> Floats:
    """Deviations from the median, with outliers pulled in so that a few cannot rule a sum."""
    limit = _OUTLIER_SIGMA * MAD_TO_SIGMA * median(np.abs(deviation))
    clipped = np.minimum(np.maximum(deviation, -limit), limit)
    centred: Floats = clipped - clipped.sum() / len(clipped)
    return centred


def _distribution(sample: Sample, deviation: Floats, variance: float) -> dict[str, float]:
    q02, q10, q25, q50, q75, q90, q98 = quantiles(sample.mag, _LEVELS)
    sigmas = (sample.mag - q50) / sample.err
    limit = _OUTLIER_SIGMA * max(MAD_TO_SIGMA * median(np.abs(sigmas)), 1e-9)
    squares = deviation * deviation
    return {
        "scatter_mag": math.sqrt(variance),
        "range_mag": q98 - q02,
        "quartile_range_mag": q75 - q25,
        "core_share": (q75 - q25) / (q98 - q02),
        "tail_skew": (q98 + q02 - 2 * q50) / (q98 - q02),
        "body_skew": (q90 + q10 - 2 * q50) / (q90 - q10),
        "skewness": sample.weight @ (squares * deviation) / np.float64(variance) ** 1.5,
        "kurtosis": sample.weight @ (squares * squares) / np.float64(variance) ** 2,
        "faint_share": np.count_nonzero(sigmas > limit) / len(sigmas),
        "chi2_per_point": np.sort(sigmas * sigmas)[:-2].mean(),
    }


def _timescales(sample: Sample, deviation: Floats, variance: float) -> dict[str, float]:
    total, total_weight = np.zeros((2, len(_LAG_EDGES_DAYS)))
    _add_changes(sample.time, sample.mag, sample.weight, total, total_weight)
    features = dict(zip(_LAG_NAMES, (total / (2 * variance * total_weight))[1:], strict=True))

    visit_weight = np.bincount(sample.visit, sample.weight)
    visit_mag = np.bincount(sample.visit, sample.weight * deviation) / visit_weight
    within = deviation - visit_mag[sample.visit]
    n_visits, n_free = len(visit_mag), len(within) - len(visit_mag)
    if n_free >= 3:
        within_variance = sample.weight @ within**2 * len(within) / n_free
        features["within_visit_mag"] = math.sqrt(within_variance)
        features["within_visit_chi2"] = np.sort((within / sample.err) ** 2)[:-2].sum() / (n_free - 2)
        if n_visits > 1:
            features["between_visit_share"] = 1 - within_variance / np.float64(variance)
    if n_visits >= 6:
        weighted = visit_mag * np.sqrt(visit_weight)
        features["next_visit_correlation"] = correlation(weighted[1:], weighted[:-1])
        features["visit_skewness"] = visit_weight @ visit_mag**3 / (visit_weight @ visit_mag**2) ** 1.5
    return features


def _bands(first: Band, second: Band, pairs: Pairs, sample: Sample) -> dict[str, float]:
    mag1, mag2 = first.mag[pairs.first], second.mag[pairs.second]
    err1, err2 = first.err[pairs.first], second.err[pairs.second]
    deviation1, deviation2 = mag1 - median(mag1), mag2 - median(mag2)
    weight = 1 / (err1**2 + err2**2)
    # Noise in the first band is taken out of its variance, or the slope would fall with S/N.
    centred = deviation1 - weight @ deviation1 / weight.sum()
    variance = weight @ centred**2
    slope = weight @ (centred * deviation2) / max(variance - weight @ err1**2, 0.3 * variance)
    same_visit = sample.visit[pairs.first][1:] == sample.visit[pairs.first][:-1]
    steps1, steps2 = ((each[1:] - each[:-1]) * same_visit for each in (mag1, mag2))
    sigmas = deviation1 / err1, deviation2 / err2
    in_both = np.minimum(*(each / max(MAD_TO_SIGMA * median(np.abs(each)), 1) for each in sigmas))
    return {
        "amplitude_ratio": slope,
        "band_correlation": correlation(*map(_clipped, sigmas)),
        "shared_dip_sigma": np.sort(in_both)[-max(len(in_both) // 50, 2)],
        "band_step_correlation": correlation(steps1 * weight[1:], steps2 * weight[1:]),
    }


def _variability_sigma(sample: Sample, band_correlation: float, shared_dip_sigma: float) -> float:
    """The strongest of four signs of variation, each less what WISE's own faults give a constant star."""
    n = len(sample.mag)
    sigmas = _clipped(sample.mag / sample.err)
    signs = (
        (np.arctanh(0.999 * band_correlation) - 0.2) / math.sqrt(1 / n + 0.16**2),
        (np.arctanh(0.999 * correlation(sigmas[1:], sigmas[:-1])) - 0.08) / math.sqrt(1 / n + 0.14**2),
        (0.5 * np.log(sigmas @ sigmas / n) - 0.2) / math.sqrt(0.5 / n + 0.3**2),
    )
    strongest = max((float(sign) for sign in signs if math.isfinite(sign)), default=0.0)
    clipped_mag = _clipped(sample.mag)
    strongest = min(strongest, math.sqrt(clipped_mag @ clipped_mag / n) / _CALIBRATION_MAG)
    # Clipping hides narrow eclipses, which show as a few frames that are faint in both bands. In a long
    # curve eclipses give a period, and dips with none are more often smeared frames or a split neighbour.
    return float(np.fmax(strongest, (shared_dip_sigma - 0.9) / 0.6)) if n < _LONG_CURVE else strongest


def scatter_features(
    first: Band, second: Band | None, pairs: Pairs | None, sample: Sample
) -> dict[str, float]:
    deviation = sample.mag - sample.weight @ sample.mag
    variance = float(sample.weight @ deviation**2)
    features = _distribution(sample, deviation, variance) | _timescales(sample, deviation, variance)
    if second is not None and pairs is not None:
        features |= _bands(first, second, pairs, sample)
    signs = (features.get(name, math.nan) for name in ("band_correlation", "shared_dip_sigma"))
    features["variability_sigma"] = _variability_sigma(sample, *signs)
    return features
