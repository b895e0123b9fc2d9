"""Grow the forest that scores how unlike the training stars a star is.

A class of variable is a shape of light curve at a range of periods. So the forest learns to tell the
training stars from decoys: the same curves at random periods, and some with a random amplitude or
colour. A Cepheid looks like an RR Lyrae star at a period that none has, and is taken for a decoy.
"""

import numpy as np

from wvsdb.science.arrays import Floats, Floats32, Ints, Mask
from wvsdb.science.classification.anomaly import (
    AMPLITUDE,
    COLOUR,
    FAMILIAR,
    LEADING_FEATURES,
    PERIOD,
    STRANGE,
)
from wvsdb.science.forest.grow import grow_forest
from wvsdb.science.forest.trees import Forest
from wvsdb.science.learning.split import stratified_folds

# Nothing here may hint at the time scale, or a decoy would give itself away by the mismatch.
ANOMALY_FEATURES = (
    *LEADING_FEATURES,
    *("a2_ratio", "a3_ratio", "a2_sin", "a2_cos", "a3_sin", "a3_cos", "a4_sin", "a4_cos", "rise_share"),
    *("profile_1", "profile_3", "profile_5", "profile_asymmetry", "fit_median_depth", "minimum_width"),
    *("eclipse_fit", "second_minimum_depth", "odd_even_depth", "odd_even_f", "mode_ratio"),
    *("residual_share", "residual_to_amplitude", "residual_visit_f", "fold_roughness"),
    *("range_mag", "quartile_range_mag", "core_share", "tail_skew", "body_skew"),
    *("period_log_fap", "gls_power", "stetson_l", "amplitude_ratio", "band_correlation"),
)

# Of stars like the training set's, this share may be unknown for any reason, and at least this as anomalous.
UNKNOWN_SHARE, LEAST_ANOMALOUS_SHARE = 0.047, 0.01
MOST_OF_ONE_CLASS = 0.1  # a rare class is strange by its rarity, and must not be lost for it

_N_ROUNDS, _TREES_PER_ROUND, _N_FOLDS, _M_TRY = 24, 5, 4, 6
_MAX_CLASS_STARS = 4_000
_PERIODS_DAYS, _AMPLITUDES_MAG, _COLOURS_MAG = (0.05, 1000.0), (0.01, 10.0), (-2.0, 5.0)
_ODD_DECOY_SHARE = 0.1


def grow_anomaly_forest(matrix: Floats32, truth: Ints, seed: int, jobs: int) -> tuple[Forest, Floats32]:
    """The forest, and each star's score from the trees that saw neither it nor its decoys."""
    folds, rng = stratified_folds(truth, _N_FOLDS, seed), np.random.RandomState(seed)
    parts, strange_votes, n_votes = [], np.zeros(len(truth)), np.zeros(len(truth))
    for turn in range(_N_ROUNDS):
        eligible = folds != turn % _N_FOLDS
        by_class = (np.flatnonzero(eligible & (truth == index)) for index in range(truth.max() + 1))
        chosen = np.concatenate([rng.permutation(stars)[:_MAX_CLASS_STARS] for stars in by_class])
        rows = np.vstack([matrix[chosen], _decoys(matrix[chosen], rng)])
        targets = np.where(np.arange(len(rows)) < len(chosen), FAMILIAR, STRANGE)
        part = grow_forest(
            rows,
            targets,
            2,
            first_tree=turn * _TREES_PER_ROUND,
            n_trees=_TREES_PER_ROUND,
            m_try=_M_TRY,
            seed=seed,
            jobs=jobs,
        )
        unseen = np.setdiff1d(np.arange(len(truth)), chosen)
        strange_votes[unseen] += part.votes(matrix[unseen])[:, STRANGE]
        n_votes[unseen] += part.n_trees
        parts.append(part)
    return Forest.joined(parts), (strange_votes / n_votes).astype(np.float32)


def anomaly_limits(scores: Floats32, truth: Ints, is_unknown: Mask) -> Floats:
    """For each class, the score past which a star is unknown. It takes a majority of the trees at least.

    `is_unknown` marks the training stars that are so for another reason.
    """
    share = max(UNKNOWN_SHARE - float(is_unknown.mean()), LEAST_ANOMALOUS_SHARE)
    overall = max(float(np.quantile(np.where(is_unknown, 0, scores), 1 - share)), 0.5)
    own = [np.quantile(scores[truth == index], 1 - MOST_OF_ONE_CLASS) for index in range(truth.max() + 1)]
    return np.maximum(np.array(own, np.float64), overall)


def _decoys(stars: Floats32, rng: np.random.RandomState) -> Floats32:
    def altered(column: int, share: float, low: float, high: float) -> Floats32:
        copies = stars[~np.isnan(stars[:, column]) & (rng.random_sample(len(stars)) < share)]
        grid = np.geomspace(low, high, 4096) if low > 0 else np.linspace(low, high, 4096)
        copies[:, column] = rng.choice(grid, len(copies))
        return copies

    return np.vstack(
        [
            altered(PERIOD, 1, *_PERIODS_DAYS),
            altered(AMPLITUDE, _ODD_DECOY_SHARE, *_AMPLITUDES_MAG),
            altered(COLOUR, _ODD_DECOY_SHARE, *_COLOURS_MAG),
        ]
    )
