"""What the second forest of a model sees of a star. That forest tells real stars from impossible ones."""

import numpy as np

from wvsdb.science.arrays import Floats32

# The first of its inputs; the rest describe the folded curve.
LEADING_FEATURES = ("cycle_days", "period_security", "fit_amplitude_mag", "colour_mag")
PERIOD, SECURITY, AMPLITUDE, COLOUR = range(len(LEADING_FEATURES))
FAMILIAR, STRANGE = 0, 1


def without_chance_periods(matrix: Floats32) -> Floats32:
    """Blank the period where the verdict is `none`: the best of many chance peaks can be anywhere."""
    blanked = matrix.copy()
    blanked[matrix[:, SECURITY] == 0, PERIOD] = np.nan
    return blanked
