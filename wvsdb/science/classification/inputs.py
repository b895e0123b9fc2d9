"""From measurements to the matrix that a forest takes."""

from collections.abc import Sequence

import numpy as np

from wvsdb.errors import InputError
from wvsdb.science.arrays import Floats32, Ints
from wvsdb.science.features import FEATURE_INDEX, Measurement
from wvsdb.science.forest.trees import as_inputs


def feature_columns(feature_names: Sequence[str]) -> Ints:
    """Where the named features are in a measurement's values."""
    if unknown := [name for name in feature_names if name not in FEATURE_INDEX]:
        raise InputError(f"There is no feature {unknown[0]!r}. Choose from: {', '.join(FEATURE_INDEX)}.")
    if not feature_names or len(set(feature_names)) < len(feature_names):
        raise InputError("Name at least one feature, and each only once.")
    return np.array([FEATURE_INDEX[name] for name in feature_names])


def feature_matrix(measurements: Sequence[Measurement], columns: Ints) -> Floats32:
    """(star, feature). Equal values get equal bytes: NaN has many bit patterns, and one is kept."""
    matrix = as_inputs(np.array([each.values[columns] for each in measurements]).reshape(-1, len(columns)))
    matrix[np.isnan(matrix)] = np.nan
    return matrix
