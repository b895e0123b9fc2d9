"""Slow changes of a star's clock and mean magnitude, as Gaussian processes on one value a visit."""

from collections.abc import Callable

import numpy as np

from wvsdb.science.arrays import Floats

# Covariances (model, a, b) between times that are 0 at the first visit and 1 at the last, for a grid of models.
Family = Callable[[Floats, Floats], Floats]
_ERROR_SCALES = np.array([1.0, 1.4, 2.0])  # visits may scatter more than their errors say
_MAX_KNOTS = 256
_CLOCK_VARIANCES = np.geomspace(3e-5, 1, 10) ** 2
_LEVEL_VARIANCES = np.geomspace(0.003, 2, 10) ** 2


def clock_family(a: Floats, b: Floats) -> Floats:
    """In cycles: errors of epoch and period, and a phase or a period that wanders, from unseen to a cycle."""
    wandering_phase = (np.abs(a) + np.abs(b) - np.abs(a - b)) / 2
    wandering_period = (
        np.abs(a - b) ** 3 - np.abs(a) ** 3 - np.abs(b) ** 3 + 3 * a * b * (abs(a) + abs(b))
    ) / 4
    return 0.01 * (1 + a * b) + _at_each_size(_CLOCK_VARIANCES, [wandering_phase, wandering_period])


def level_family(a: Floats, b: Floats) -> Floats:
    """In magnitudes: a mean, and damped random walks that forget between visits, or never."""
    walks = [np.exp(-np.abs(a - b) / memory) for memory in (0.002, 0.1, 0.5, 3.0)]
    return 1 + _at_each_size(_LEVEL_VARIANCES, walks)


def _at_each_size(variances: Floats, shapes: list[Floats]) -> Floats:
    return np.multiply.outer(variances, shapes).reshape(-1, *shapes[0].shape)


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
        self._pulls = (self._weights * (self._whiten * self._white).sum(-2)).sum(0)  # (model, visit)

    def mean_at(self, time: Floats) -> Floats:
        """The mean of `at`, for a small part of its work."""
        knots, x = self._knots(time)
        mean: Floats = np.tensordot(self._pulls, self._family(self._x[:, None], x))
        return np.asarray(np.interp(time, knots, mean))

    def at(self, time: Floats) -> tuple[Floats, Floats]:
        """The mean and its standard deviation."""
        knots, x = self._knots(time)
        loadings = self._whiten @ self._family(self._x[:, None], x)
        means = (loadings * self._white).sum(-2)
        variances = np.maximum(self._family(x, x) - (loadings**2).sum(-2), 0)
        mean = (self._weights * means).sum((0, 1))
        variance = (self._weights * (variances + (means - mean) ** 2)).sum((0, 1))
        return np.interp(time, knots, mean), np.sqrt(np.interp(time, knots, variance))

    def _knots(self, time: Floats) -> tuple[Floats, Floats]:
        knots = np.unique(time)
        if len(knots) > _MAX_KNOTS:
            knots = knots[np.linspace(0, len(knots) - 1, _MAX_KNOTS).astype(np.int64)]
        return knots, (knots - self._zero) / self._span
