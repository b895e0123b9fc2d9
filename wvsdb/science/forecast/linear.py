"""Ridge regression for many outputs at once, with missing targets and, if asked, Huber's loss."""

import numpy as np

from wvsdb.science.arrays import Floats, Mask
from wvsdb.science.lightcurve.noise import MAD_TO_SIGMA

_ROUNDS = 6
_HUBER_SIGMAS = 1.345


class Ridge:
    """Output j is penalised by `penalties[j] * sum(weights * coefficients**2)`. One factorisation serves all."""

    def __init__(self, inputs: Floats, weights: Floats) -> None:
        scaled = inputs / np.sqrt(weights)
        eigenvalues, vectors = np.linalg.eigh(scaled.T @ scaled)
        self._eigenvalues = np.maximum(eigenvalues, 0)[:, None] + 1e-12 * eigenvalues[-1] + 1e-300
        self._to_inputs = vectors / np.sqrt(weights)[:, None]
        self._rotated = inputs @ self._to_inputs

    def coefficients(self, targets: Floats, penalties: Floats | float, *, robust: bool = False) -> Floats:
        """(input, output). A NaN target is left out.

        Refitting the residuals, with the missing ones at zero and the large ones clipped, converges on
        each output's own solution.
        """
        seen = ~np.isnan(targets)
        known = np.where(seen, targets, 0.0)
        divisors = self._eigenvalues + penalties
        solution = self._rotated.T @ known / divisors
        for _ in range(_ROUNDS if robust or not seen.all() else 0):
            residuals = (known - self._rotated @ solution) * seen
            if robust:
                limit = _HUBER_SIGMAS * robust_sigma(residuals, seen)
                residuals = np.clip(residuals, -limit, limit)
            solution += (self._rotated.T @ residuals - penalties * solution) / divisors
        coefficients: Floats = self._to_inputs @ solution
        return coefficients


def robust_sigma(residuals: Floats, seen: Mask) -> Floats:
    """Of each column, from the median size of its seen residuals among a few hundred rows."""
    step = len(residuals) // 300 + 1
    sizes = np.sort(np.where(seen[::step], np.abs(residuals[::step]), np.inf), axis=0)
    medians = sizes[seen[::step].sum(axis=0) // 2, np.arange(sizes.shape[1])]
    return MAD_TO_SIGMA * np.where(np.isfinite(medians), medians, 0.0)


def lag_weights(n_lags: int) -> Floats:
    """Penalties that are heavier for older values, which matter less unless the data insist."""
    return np.sqrt((np.arange(n_lags) + 0.5) / n_lags)
