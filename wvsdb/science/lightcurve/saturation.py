"""The bias and scatter of stars that saturate WISE's detectors.

Once the cryogen had run out, stars brighter than W1 = 8 or W2 = 7 read too bright. The knots follow
the correction tables of the NEOWISE Explanatory Supplement (II.1.c.iv.a) to within 0.02 mag.
"""

import numpy as np

from wvsdb.science.arrays import Floats, Mask, Records

CRYOGEN_END_MJD = 55468.78
_ONSET_MAG = (8.0, 7.0)  # W1, W2

# For each band, measured magnitudes and what to add to them.
_BIAS = (
    (
        (2.95, 4.0, 4.5, 5.5, 6.25, 6.8, 7.6, 7.9, 8.2),
        (1.224, 0.992, 0.83, 0.571, 0.433, 0.305, 0.06, 0.017, 0.0),
    ),
    (
        (2.52, 3.15, 4.0, 4.8, 5.1, 5.5, 6.0, 6.6, 6.9, 7.2),
        (1.48, 1.215, 0.757, 0.395, 0.35, 0.331, 0.244, 0.065, 0.018, 0.0),
    ),
)
# Scatter between consecutive exposures that the quoted errors omit, by measured magnitude.
_SCATTER = (
    ((3.0, 4.5, 6.0, 7.0, 7.5, 8.0, 8.4), (0.45, 0.3, 0.18, 0.12, 0.06, 0.02, 0.0)),
    ((3.0, 4.5, 5.5, 6.5, 7.0, 7.5), (0.4, 0.27, 0.15, 0.07, 0.03, 0.0)),
)


def bias_mag(measured_mag: Floats, slot: int) -> Floats:
    """How much too bright NEOWISE's magnitudes are in W1 (`slot` 0) or W2 (1)."""
    return np.interp(measured_mag, *_BIAS[slot])


def scatter_mag(measured_mag: Floats, slot: int) -> Floats:
    """The extra scatter of measured magnitudes in W1 (`slot` 0) or W2 (1)."""
    return np.interp(measured_mag, *_SCATTER[slot])


def correct_saturation(mjd: Floats, mag: Floats, err: Floats, slot: int) -> tuple[Floats, Floats]:
    """Magnitudes without the bias, and errors that include the scatter, for W1 (`slot` 0) or W2 (1)."""
    if len(mag) == 0 or mag.min() >= _SCATTER[slot][0][-1]:
        return mag, err
    is_warm = mjd > CRYOGEN_END_MJD
    # Looked up point by point, the scatter would give more weight to readings that happen to be faint.
    extra_mag = scatter_mag(np.full(len(mag), np.median(mag)).clip(mag - 0.5, mag + 0.5), slot)
    return mag + is_warm * bias_mag(mag, slot), np.hypot(err, is_warm * extra_mag)


def saturated_reading(true_mag: Floats, slot: int) -> Floats:
    """What NEOWISE reads for a star of this magnitude: the inverse of the correction."""
    measured, bias = _BIAS[slot]
    return true_mag - np.interp(true_mag, np.add(measured, bias), bias)


def correction_error_mag(corrected_mag: float, slot: int) -> float:
    """How far the correction may be off for one star: the published tables give about 28 % of it."""
    return 0.28 * float(corrected_mag - saturated_reading(np.array([corrected_mag]), slot)[0])


def warning_flags(rows: Records, kept: tuple[Mask, Mask]) -> list[str]:
    """`saturated`, if more than a tenth of the usable exposures of either band are past the onset."""
    for slot, onset_mag in enumerate(_ONSET_MAG):
        mag = rows[f"mag{slot + 1}"][kept[slot]]
        if 10 * np.count_nonzero(mag < onset_mag) > len(mag):
            return ["saturated"]
    return []
