"""Sines and cosines as polynomials: numba vectorises these, and cannot vectorise libm's."""

import math

import numpy as np

from wvsdb.science.kernels import kernel

# Taylor series of cos(pi x) and sin(pi x) / x in x^2, highest power first. The double-angle
# formulas then cover a whole turn from |x| <= 1/2.
_COS = tuple((-1) ** k * math.pi ** (2 * k) / math.factorial(2 * k) for k in range(9, -1, -1))
_SIN = tuple((-1) ** k * math.pi ** (2 * k + 1) / math.factorial(2 * k + 1) for k in range(9, -1, -1))
_COS32 = tuple(np.float32(term) for term in _COS[4:])
_SIN32 = tuple(np.float32(term) for term in _SIN[4:])


@kernel(fastmath={"contract"})
def cos_sin(turns: float) -> tuple[float, float]:
    """Cosine and sine of an angle given in whole turns, to 1e-13."""
    x = turns - np.rint(turns)
    square, cos, sin = x * x, 0.0, 0.0
    for k in range(len(_COS)):
        cos, sin = cos * square + _COS[k], sin * square + _SIN[k]
    sin *= x
    return cos * cos - sin * sin, 2 * cos * sin


@kernel(fastmath={"contract"})
def cos_sin32(turns: np.float32) -> tuple[np.float32, np.float32]:
    """The same in single precision, to 2e-6."""
    x = turns - np.rint(turns)
    square, cos, sin = x * x, _COS32[0], _SIN32[0]
    for k in range(1, len(_COS32)):
        cos, sin = cos * square + _COS32[k], sin * square + _SIN32[k]
    sin *= x
    return cos * cos - sin * sin, (cos + cos) * sin
