"""Turn vote shares into probabilities."""

import numpy as np

from wvsdb.science.arrays import Floats

N_TERMS = 3
MAX_COEFFICIENT = 20.0  # keeps every probability above zero in double precision
_FLOOR = 0.004  # about one out-of-bag vote in a 700-tree forest: no share is known better than that


def terms(shares: Floats) -> Floats:
    """Beta calibration's terms (Kull et al. 2017): (term, star, label)."""
    return np.array([np.log(shares + _FLOOR), -np.log(1 + _FLOOR - shares), np.ones_like(shares)])


def softmax(logits: Floats) -> Floats:
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=1, keepdims=True))


def calibrate(shares: Floats, coefficients: Floats) -> Floats:
    """Probabilities (star, label), from `coefficients` (term, label)."""
    return softmax((terms(shares) * coefficients[:, None]).sum(axis=0))
