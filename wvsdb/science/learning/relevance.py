"""What each feature adds: its redundancy, its importance, and what is lost without it."""

from collections.abc import Sequence

import numpy as np

from wvsdb.science.arrays import Floats, Floats32, Ints
from wvsdb.science.classification import Model
from wvsdb.science.forest.bagging import permutation_losses
from wvsdb.science.forest.grow import grow_forest
from wvsdb.science.learning.metrics import ratio


def without_extremes(matrix: Floats32) -> Floats32:
    """Each feature clipped to its central 99 %: one failed fit can make any two features correlate."""
    filled = np.where(np.isnan(matrix).all(axis=0), 0, matrix)
    return np.asarray(np.clip(matrix, *np.nanpercentile(filled, [0.5, 99.5], axis=0)), np.float32)


def _centred(matrix: Floats32) -> Floats:
    """Offsets from each feature's mean, in units of its spread; 0 for a missing value."""
    known = ~np.isnan(matrix)
    values = np.where(known, matrix, 0).astype(np.float64)
    offsets = np.where(known, values - ratio(values.sum(axis=0), known.sum(axis=0)), 0)
    return np.nan_to_num(ratio(offsets, offsets.std(axis=0)))


def correlations(matrix: Floats32) -> Floats:
    """Pearson's coefficients, each over the stars that have both features; NaN where one does not vary."""
    known, values = (~np.isnan(matrix)).astype(np.float64), _centred(matrix)
    n_pairs, sums = known.T @ known, values.T @ known
    spreads = (values**2).T @ known - ratio(sums**2, n_pairs)
    products = values.T @ values - ratio(sums * sums.T, n_pairs)
    scales = np.sqrt(np.where((spreads > 1e-9) & (spreads.T > 1e-9), spreads * spreads.T, np.nan))
    return np.asarray(np.clip(products / scales, -1, 1))


def collinearity(matrix: Floats32) -> Floats:
    """R^2 of each feature's linear regression on the others, a missing value taking its feature's mean."""
    values = _centred(matrix)
    products = values.T @ values
    explained = np.empty(len(products))
    for feature in range(len(products)):
        others = np.arange(len(products)) != feature
        slopes = np.linalg.lstsq(products[others][:, others], products[others, feature])[0]
        explained[feature] = slopes @ products[others, feature]
    return np.clip(ratio(explained, products.diagonal()), 0, 1)


def importances(model: Model) -> tuple[Floats, Floats]:
    """Out-of-bag permutation importance (feature, class): the accuracy lost, and the paper's 0-100 scale.

    That scale is the mean loss over the trees divided by its standard error, with the highest at 100.
    """
    losses = permutation_losses(
        model.forest,
        model.matrix,
        model.targets,
        np.array(model.label_classes),
        model.seed,
        model.draw_chances,
    )
    mean = np.nanmean(losses, axis=0)
    error = np.nanstd(losses, axis=0) / np.sqrt(np.sum(~np.isnan(losses), axis=0))
    # A loss that is the same in every tree is known to within one star.
    significance = np.maximum(mean, 0) / np.where(error > 0, error, 1 / len(model.matrix))
    return mean, np.nan_to_num(ratio(100 * significance, significance.max()))


def votes_without(model: Model, test_matrix: Floats32, names: Sequence[str], jobs: int = 1) -> Ints:
    """The test stars' votes from the model's forest, grown again with the named features shuffled."""
    shuffler = np.random.default_rng(model.seed)
    matrix, test_matrix = model.matrix.copy(), test_matrix.copy()
    for name in names:
        for rows in (matrix, test_matrix):
            shuffler.shuffle(rows[:, model.feature_names.index(name)])
    forest = grow_forest(
        matrix,
        model.targets,
        len(model.labels),
        n_trees=model.forest.n_trees,
        m_try=model.m_try,
        seed=model.seed,
        thinning=model.thinning,
        jobs=jobs,
    )
    return forest.votes(test_matrix).astype(np.int64)
