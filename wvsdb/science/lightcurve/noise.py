"""The error to assume for a magnitude that comes without one."""

import numpy as np

from wvsdb.science.arrays import Floats

# Median quoted error of one NEOWISE exposure: (magnitudes, errors).
_NEOWISE_ERRORS_MAG = {
    "W1": (
        (10, 11, 12, 13, 13.5, 14, 14.5, 15, 15.5, 16, 17),
        (0.016, 0.019, 0.023, 0.033, 0.041, 0.053, 0.074, 0.105, 0.15, 0.22, 0.5),
    ),
    "W2": (
        (9, 10, 11, 12, 13, 13.5, 14, 14.5, 15, 15.5),
        (0.015, 0.018, 0.023, 0.040, 0.075, 0.109, 0.156, 0.24, 0.36, 0.48),
    ),
}
MIN_ERROR_MAG = 1e-4
MAD_TO_SIGMA = 1.4826


def typical_wise_error_mag(band: str, mag: Floats) -> Floats:
    """The error that NEOWISE usually quotes for one exposure of this magnitude in W1 or W2."""
    knots_mag, errors_mag = _NEOWISE_ERRORS_MAG[band]
    return np.exp(np.interp(mag, knots_mag, np.log(errors_mag)))


def scatter_error_mag(time: Floats, mag: Floats) -> float:
    """Noise from the steps between the closer half of consecutive points, where a star changes least."""
    if len(time) < 2:
        return MIN_ERROR_MAG
    gaps_days = np.diff(time)
    steps_mag = np.diff(mag)[gaps_days <= np.median(gaps_days)]
    return max(MAD_TO_SIGMA * float(np.median(np.abs(steps_mag))) / 2**0.5, MIN_ERROR_MAG)
