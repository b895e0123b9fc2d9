"""Fit each class's scales for the anomaly score."""

import numpy as np

from wvsdb.science.arrays import Floats, Floats32, Ints
from wvsdb.science.classification.anomaly import ClassSpace


def fit_anomaly(matrix: Floats32, truth: Ints, importance: Floats) -> Floats32:
    """(centre | spread | weight, class, feature), scaled so that a distance of 1 is the class's limit."""
    scales = np.empty((3, truth.max() + 1, matrix.shape[1]), np.float32)
    for index in range(truth.max() + 1):
        members = matrix[truth == index]
        filled = np.where(np.isnan(members).all(axis=0), 0, members)
        low, centre, high = np.nanpercentile(filled, [16, 50, 84], axis=0).astype(np.float32)
        spread = np.where(high > low, (high - low) / 2, 1).astype(np.float32)
        weight = np.sqrt(np.maximum(importance[:, index], 1e-9)).astype(np.float32)
        limit = np.quantile(ClassSpace.around(members, centre, spread, weight).distances(members), 0.98)
        scales[:, index] = centre, spread, weight / max(limit, 1e-6)
    return scales
