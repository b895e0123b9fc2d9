"""Slow changes of a star's clock and mean magnitude, as Gaussian processes on one value a visit."""

from collections.abc import Callable

import numpy as np

from wvsdb.science.arrays import Floats

# Covariances (model, a, b) between times that are 0 at the first visit and 1 at the last, for a grid of models.
Family = Callable[[Floats, Floats], Floats]
_ERROR_SCALES = np.array([1.0, 1.4, 2.0])  # visits may scatter more than their errors say
_MAX_KNOTS = 256


def clock_family(a: Floats, b: Floats) -> Floats:
    """In cycles: errors of epoch and period, and a phase or a period that wanders, from unseen to a cycle."""
    wandering_phase = (np.abs(a) + np.abs(b) - np.abs(a - b)) / 2
    wandering_period = (
        np.abs(a - b) ** 3 - np.abs(a) ** 3 - np.abs(b) ** 3 + 3 * a * b * (abs(a) + abs(b))
    ) / 4
    sizes = np.geomspace(3e-5, 1, 10)
    return np.array(
        [0.01 * (1 + a * b) + s**2 * k for s in sizes for k in (wandering_phase, wandering_period)]
    )


def level_family(a: Floats, b: Floats) -> Floats:
    """In magnitudes: a mean, and damped random walks that forget between visits, or never."""
    walks = [np.exp(-np.abs(a - b) / memory) for memory in (0.002, 0.1, 0.5, 3.0)]
    return np.array([1 + size**2 * walk for size in np.geomspace(0.003, 2, 10) for walk in walks])


class Drift:
    """The posterior, averaged over a family of models by how well each explains the visits."""

    def __init__(self, family: Family, time: Floats, value: Floats, err: Floats) -> None:
        self._family, self._zero, self._span = family, time.min(), np.ptp(time) or 1.0
        self._x = (time - self._zero) / self._span
        noise = _ERROR_SCALES[:, None, None, None] ** 2 * np.diag(err**2 + 1e-10)
        covariance = family(self._x[:, None], self._x) + noise
        self._whiten = np.linalg.inv(np.linalg.cholesky(covariance))
        self._white = self._whiten @ value[:, None]
        log_likelihood = np.log(np.einsum("...ii->...i", self._whiten)).sum(-1)
        log_likelihood -= 0.5 * (self._white**2).sum((-2, -1))
        weights = np.exp(log_likelihood - log_likelihood.max())
        self._weights = (weights / weights.sum())[..., None]

    def at(self, time: Floats) -> tuple[Floats, Floats]:
        """The mean and its standard deviation."""
        knots = np.unique(time)
        if len(knots) > _MAX_KNOTS:
            knots = knots[np.linspace(0, len(knots) - 1, _MAX_KNOTS).astype(np.int64)]
        x = (knots - self._zero) / self._span
        loadings = self._whiten @ self._family(self._x[:, None], x)
        means = (loadings * self._white).sum(-2)
        variances = np.maximum(self._family(x, x) - (loadings**2).sum(-2), 0)
        mean = (self._weights * means).sum((0, 1))
        variance = (self._weights * (variances + (means - mean) ** 2)).sum((0, 1))
        return np.interp(time, knots, mean), np.sqrt(np.interp(time, knots, variance))
