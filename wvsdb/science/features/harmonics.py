"""Least-squares Fourier series."""

import numpy as np

from wvsdb.science.arrays import Floats


def fourier_design(phase: Floats, order: int) -> Floats:
    """A row for each point: 1, then the cosine and sine of each harmonic in turn."""
    waves = np.empty((len(phase), order + 1), np.complex128)
    waves[:, 0] = 1j
    waves[:, 1:] = np.exp(2j * np.pi * (phase % 1))[:, None]
    np.cumprod(waves[:, 1:], axis=1, out=waves[:, 1:])
    return waves.view(np.float64)[:, 1:]


def solve_ridge(design: Floats, mag: Floats, weight: Floats, penalty: Floats | float) -> Floats:
    """Coefficients that minimise the weighted squares plus `penalty` times their own squares."""
    weighted = design.T * weight
    normal = weighted @ design
    normal.flat[:: len(normal) + 1] += penalty
    return np.asarray(np.linalg.solve(normal, weighted @ mag), np.float64)


def amplitudes_and_phases(coefficients: Floats) -> tuple[Floats, Floats]:
    """A and phi of the terms A cos(2 pi j phase + phi), from the coefficients of `fourier_design`."""
    cos, sin = coefficients[1::2], coefficients[2::2]
    return np.hypot(cos, sin), np.arctan2(-sin, cos)
