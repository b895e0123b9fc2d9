"""The features of Masci et al. 2014 (AJ 148, 21), Equations 1 to 11."""

import math

import numpy as np

from wvsdb.science.arrays import Floats
from wvsdb.science.features.harmonics import amplitudes_and_phases, fourier_design, solve_ridge
from wvsdb.science.features.sample import Pairs, median
from wvsdb.science.kernels import kernel
from wvsdb.science.lightcurve.curve import Band

SMOOTHING_DAYS = 0.05
_GAUSSIAN_K = 0.798
_FOURIER_ORDER = 5
_WILDEST_FIT = 5  # an amplitude past this many times the range comes of a gap in phase, not of the star
_TIE_BREAK = 1e-9  # picks the smallest series where a few phases leave it undetermined


@kernel()
def _add_neighbours(time: Floats, mag: Floats, total: Floats, weight: Floats) -> None:
    for i in range(len(time)):
        for j in range(i + 1, len(time)):
            distance = (time[j] - time[i]) / SMOOTHING_DAYS
            if distance > 6:
                break
            closeness = math.exp(-0.5 * distance * distance)
            total[i] += closeness * mag[j]
            total[j] += closeness * mag[i]
            weight[i] += closeness
            weight[j] += closeness


def smooth(time: Floats, mag: Floats) -> Floats:
    """Gaussian kernel regression in time, evaluated at the observed times."""
    total, weight = mag.copy(), np.ones(len(mag))
    _add_neighbours(time, mag, total, weight)
    return total / weight


def _deltas(mag: Floats, err: Floats) -> Floats:
    deltas: Floats = math.sqrt(len(mag) / (len(mag) - 1)) * (mag - mag.mean()) / err
    return deltas


def stetson_l(first: Band, second: Band | None, pairs: Pairs | None) -> float:
    """Without two bands in the same frames, J is taken over consecutive points."""
    deltas = _deltas(first.mag, first.err)
    if second is None or pairs is None:
        products = deltas[1:] * deltas[:-1]
    else:
        products = _deltas(first.mag[pairs.first], first.err[pairs.first])
        products *= _deltas(second.mag[pairs.second], second.err[pairs.second])
    j = np.copysign(np.sqrt(np.abs(products)), products).mean()
    k = np.abs(deltas).sum() / np.sqrt(len(deltas) * (deltas @ deltas))
    return float(j * k / _GAUSSIAN_K)


def paper_features(
    first: Band, second: Band | None, pairs: Pairs | None, gls_period_days: float
) -> dict[str, float]:
    faintest, middle = first.mag.max(), median(first.mag)
    features = {
        "gls_period_days": gls_period_days,
        "stetson_l": stetson_l(first, second, pairs),
        "magnitude_ratio": (faintest - middle) / (faintest - first.mag.min()),
    }
    if math.isnan(gls_period_days):
        return features
    design = fourier_design((first.time - first.time[0]) / gls_period_days, _FOURIER_ORDER)
    series = solve_ridge(design, smooth(first.time, first.mag - middle), np.ones(len(design)), _TIE_BREAK)
    amplitude_mag, phase_rad = amplitudes_and_phases(series)
    if amplitude_mag.max() > _WILDEST_FIT * np.ptp(first.mag):
        return features
    return features | {
        "fourier_a2_mag": amplitude_mag[1],
        "fourier_a4_mag": amplitude_mag[3],
        "phi21_rad": (phase_rad[1] - 2 * phase_rad[0]) % math.tau,
        "phi31_rad": (phase_rad[2] - 3 * phase_rad[0]) % math.tau,
    }
