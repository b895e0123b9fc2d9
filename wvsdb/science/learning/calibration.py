"""Fit the map from votes to probabilities, on out-of-bag votes."""

import numpy as np

from wvsdb.science.arrays import Floats, Ints
from wvsdb.science.classification.calibration import MAX_COEFFICIENT, softmax, terms

_RAW_VOTES = np.array([[1.0], [0.0], [0.0]])  # the coefficients that change nothing
_STIFFNESS = 2.0  # pulls toward the raw votes as hard as a few stars would, which steadies rare labels


def fit_calibration(shares: Floats, targets: Ints, mix: Floats) -> Floats:
    """Coefficients (term, label) that give probabilities for a population with this `mix` of labels."""
    n_stars, n_labels = shares.shape
    basis, truth = terms(shares), np.eye(n_labels)[targets]
    weights = mix[targets] / truth.mean(axis=0)[targets]
    start = np.tile(_RAW_VOTES, n_labels)

    def loss_and_gradient(flat: Floats) -> tuple[float, Floats]:
        coefficients = flat.reshape(start.shape)
        probabilities = softmax(np.einsum("tsl,tl->sl", basis, coefficients))
        misfit = -np.sum(weights * np.log(probabilities[np.arange(n_stars), targets]))
        slope = np.einsum("tsl,sl->tl", basis, weights[:, None] * (probabilities - truth))
        offset = coefficients - start
        loss = misfit + _STIFFNESS / 2 * np.sum(offset**2)
        return loss / n_stars, (slope + _STIFFNESS * offset).ravel() / n_stars

    from scipy.optimize import minimize  # slow to import, and picking a round for review needs none of it

    # More votes must never make a label less probable.
    bounds = [(lowest, MAX_COEFFICIENT) for lowest in (0.1, 0, -MAX_COEFFICIENT) for _ in range(n_labels)]
    fit = minimize(loss_and_gradient, start.ravel(), jac=True, bounds=bounds, method="L-BFGS-B", tol=1e-12)
    # Rounding hides the last digits, which differ between processors.
    return np.asarray(np.round(fit.x.reshape(start.shape), 3) + 0.0)


def balanced_mix(counts: Ints, label_classes: Ints, balance: float) -> Floats:
    """The mix of labels to assume: no class, or subclass of it, has under `balance` of an equal share."""

    def lifted(sizes: Floats) -> Floats:
        floored = np.maximum(sizes / sizes.sum(), balance / len(sizes))
        return np.asarray(floored / floored.sum())

    mix = np.empty(len(counts))
    for index, share in enumerate(lifted(np.bincount(label_classes, counts).astype(float))):
        members = label_classes == index
        mix[members] = share * lifted(counts[members].astype(float))
    return mix
