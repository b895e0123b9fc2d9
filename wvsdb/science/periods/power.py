"""GLS power (Zechmeister and Kurster 2009): exact, and estimated or bounded from approximate sums.

In terms of the sums of `blocks`, with p = 1 - |WINDOW|^2 and q = DOUBLE - WINDOW^2, the power is
the quadratic form 2 (p |SIGNAL|^2 - Re(conj(q) SIGNAL^2)) / (p^2 - |q|^2). Its matrix, the covariance
of the cosine and the sine, has eigenvalues (p +- |q|) / 2.
"""

import numpy as np

from wvsdb.science.arrays import Floats, Floats32
from wvsdb.science.kernels import kernel
from wvsdb.science.periods.blocks import BLOCK, DOUBLE, ONE, SIGNAL, TWO, WINDOW, ZERO
from wvsdb.science.periods.loops import inner_kernel
from wvsdb.science.periods.trig import cos_sin

NO_BOUND = np.float32(4)  # any power is at most 1
RIDGE = np.float32(0.02)  # in estimates: mutes sinusoids that the cadence can hardly see


@kernel(fastmath=True)
def standardise(value: Floats, err: Floats) -> tuple[Floats, Floats]:
    """Weights that sum to 1, and weight times the value scaled to zero mean and unit variance.

    The second is all zero for a constant curve.
    """
    weight, signal = np.empty(len(value)), np.empty(len(value))
    total = mean = variance = 0.0
    for i in range(len(value)):
        weight[i] = (err[0] / err[i]) ** 2
        total += weight[i]
    for i in range(len(value)):
        weight[i] /= total
        signal[i] = value[i] - value[0]
        mean += weight[i] * signal[i]
    for i in range(len(value)):
        variance += weight[i] * (signal[i] - mean) ** 2
    scale = 1 / np.sqrt(variance) if variance > 0 else 0.0
    for i in range(len(value)):
        signal[i] = weight[i] * (signal[i] - mean) * scale
    return weight, signal


@inner_kernel
def exact_power(time: Floats, weight: Floats, signal: Floats, frequency: float, scratch: Floats) -> float:
    """The power at one frequency, in float64. `scratch` is an array [2, points]."""
    cos, sin = scratch[0], scratch[1]
    mean_cos = mean_sin = cc = ss = cs = yc = ys = 0.0
    for i in range(len(time)):
        cos[i], sin[i] = cos_sin(frequency * time[i])
        mean_cos += weight[i] * cos[i]
        mean_sin += weight[i] * sin[i]
    for i in range(len(time)):
        c, s = cos[i] - mean_cos, sin[i] - mean_sin
        cc += weight[i] * c * c
        ss += weight[i] * s * s
        cs += weight[i] * c * s
        yc += signal[i] * c
        ys += signal[i] * s
    determinant, trace = cc * ss - cs * cs, cc + ss
    if trace < 1e-16:  # every point has one phase
        return 0.0
    if determinant < 1e-10 * trace * trace:  # two phases: cosine and sine are one regressor
        return min((yc * yc + ys * ys) / trace, 1.0)
    return min((ss * yc * yc + cc * ys * ys - 2 * cs * yc * ys) / determinant, 1.0)


@inner_kernel
def _quadratic_form(sums: Floats32, j: int, shift: np.float32) -> tuple[np.float32, np.float32]:
    """The power with `shift` added to p, and twice the smaller eigenvalue."""
    z_re, z_im, w_re, w_im = sums[SIGNAL, 0, j], sums[SIGNAL, 1, j], sums[WINDOW, 0, j], sums[WINDOW, 1, j]
    p = ONE + shift - w_re * w_re - w_im * w_im
    q_re, q_im = sums[DOUBLE, 0, j] - w_re * w_re + w_im * w_im, sums[DOUBLE, 1, j] - TWO * w_re * w_im
    q_squared = q_re * q_re + q_im * q_im
    form = (p - q_re) * z_re * z_re + (p + q_re) * z_im * z_im - TWO * q_im * z_re * z_im
    return TWO * form / (p * p - q_squared), p - np.sqrt(q_squared)


@inner_kernel
def estimate_powers(sums: Floats32, powers: Floats32) -> None:
    """Fill `powers` with a block's approximate powers."""
    for j in range(BLOCK):
        powers[j] = _quadratic_form(sums, j, RIDGE)[0] * (ONE + RIDGE)


@inner_kernel
def bound_powers(sums: Floats32, signal_error: float, matrix_error: float, bounds: Floats32) -> None:
    """Fill `bounds` with numbers that a block's exact powers cannot exceed.

    `matrix_error` bounds the errors of p and q together. Lowering p by it gives a matrix below the
    true one, so a larger form; the triangle inequality in that form covers the error of SIGNAL.
    """
    shift, slack = np.float32(-matrix_error), np.float32(signal_error * np.sqrt(2))
    for j in range(BLOCK):
        power, floor = _quadratic_form(sums, j, shift)
        root = np.sqrt(max(power, ZERO)) + slack / np.sqrt(max(floor, np.float32(1e-5)))
        bounds[j] = min(root * root, NO_BOUND) if floor > np.float32(1e-5) else NO_BOUND


@inner_kernel
def reaches(sums: Floats32, modulus: float) -> bool:
    """Whether any SIGNAL sum of a block has at least this modulus."""
    limit, count = np.float32(max(modulus, 0.0) ** 2), np.int32(0)
    for j in range(BLOCK):
        count = np.int32(count + np.int32(sums[SIGNAL, 0, j] ** 2 + sums[SIGNAL, 1, j] ** 2 >= limit))
    return bool(count > 0)
