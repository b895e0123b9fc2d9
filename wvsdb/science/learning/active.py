"""Which stars to label next, after Richards et al. 2012 (ApJ 744, 192).

The proximity of two stars is the share of trees in which they end in one leaf. A sum of proximities over
many stars is therefore a sum over one star's leaves of what those leaves hold, and no star-by-star matrix
is needed. With U the pool, L the training set and d a star's doubt (1 minus its largest vote):

    S1(x) = sum over U of proximity(x, u) / (1 + sum over L of proximity(x, l))
    S2(x) = sum over U of proximity(x, u) d(u) / (1 + sum over L of proximity(x, l))
"""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from wvsdb.cores import available_cores
from wvsdb.science.arrays import Floats, Floats32, Ints, Mask
from wvsdb.science.classification import Model
from wvsdb.science.features import FEATURE_INDEX
from wvsdb.science.forest.grow import grow_forest
from wvsdb.science.forest.trees import Forest

UNCERTAIN, UNCOVERED, ANOMALOUS = "uncertain", "unlike the training set", "anomalous"
MIN_VARIABILITY_SIGMA = 4.0
FOLLOW_UP = "like a new class"
SURE_PROBABILITY = 0.99  # from here, a star is not picked as uncertain

_TREES = 128  # as many as measure a proximity well enough
_CROWD_STARS = 100_000  # a random sample this large stands for the pool
_CANDIDATES = 5000
_BLOCK_STARS = 16_384
_TURNS = {1: FOLLOW_UP, 3: ANOMALOUS, 5: FOLLOW_UP, 7: UNCOVERED, 9: FOLLOW_UP}  # of every ten picks


@dataclass(frozen=True, slots=True)
class Pick:
    index: int  # in the pool
    reason: str


def can_be_judged(values: Floats) -> Mask:
    """For rows of all features: whether a person would see anything in the curve but noise."""
    has_period = values[:, FEATURE_INDEX["period_security"]] > 0
    clear: Mask = has_period | (values[:, FEATURE_INDEX["variability_sigma"]] >= MIN_VARIABILITY_SIGMA)
    return clear


def pick_batch(
    model: Model,
    pool: Floats32,
    is_anomalous: Mask,
    size: int,
    seed: int = 0,
    newcomers: Floats32 | None = None,
) -> list[Pick]:
    """Up to `size` stars of `pool`, the model's inputs, picked one by one as if each were then labelled.

    Most have the highest S2, weighted by how close the star's own vote is. A tenth have the highest S1, and a tenth the
    highest S1 among anomalous stars, counting only those: a crowd of them may be a new class.
    Given `newcomers`, labelled stars of classes too small for the model to know, three tenths are like them.
    """
    if not len(pool):
        return []
    rng = np.random.default_rng(seed)
    forest = model.forest.subset(0, min(_TREES, model.forest.n_trees))
    doubt, lead = _doubts(model, forest, pool)

    def sample(stars: Ints, most: int) -> Ints:
        return stars if len(stars) <= most else np.sort(rng.choice(stars, most, replace=False))

    everyone, strangers = np.arange(len(pool)), np.flatnonzero(is_anomalous)
    crowd, strange_crowd = sample(everyone, _CROWD_STARS), sample(strangers, _CROWD_STARS)
    # Most stars of a new class are anomalous, and few others are.
    likeness = _likeness(model, pool, newcomers, seed) * np.where(is_anomalous, 1, 0.1)
    alike = np.flatnonzero(likeness)
    n_candidates = max(_CANDIDATES, size)
    candidates = np.unique(
        np.concatenate(
            [
                np.argsort(lead, kind="stable")[:n_candidates],
                alike[np.argsort(-likeness[alike], kind="stable")[:size]],
                sample(everyone, _CANDIDATES),
                sample(strangers, _CANDIDATES),
            ]
        )
    )
    leaves = forest.leaves(pool[candidates]).T

    def nearness(stars: Floats32, *weights: Floats) -> list[Floats]:
        """For each weighting of the stars, each candidate's weighted sum of proximities to them."""
        held = np.zeros((len(weights), len(forest.nodes)))
        for start in range(0, len(stars), _BLOCK_STARS):
            block = slice(start, start + _BLOCK_STARS)
            ends = forest.leaves(stars[block]).T.ravel()
            for total, weight in zip(held, weights, strict=True):
                total += np.bincount(ends, np.tile(weight[block], forest.n_trees), len(total))
        return [total[leaves].mean(axis=0) for total in held]

    [taught] = nearness(model.matrix, np.ones(len(model.matrix)))
    density, doubt_nearby = nearness(pool[crowd], np.ones(len(crowd)), doubt[crowd])
    [strange_density] = nearness(pool[strange_crowd], np.ones(len(strange_crowd)))
    probabilities = model.add_up(model.label_probabilities(model.forest.votes(pool[candidates])))
    is_unsure = probabilities.max(axis=1) < SURE_PROBABILITY
    gains = {
        UNCERTAIN: doubt_nearby * (1 - lead[candidates]) ** 2 * is_unsure,
        UNCOVERED: density,
        FOLLOW_UP: likeness[candidates],
        ANOMALOUS: strange_density * is_anomalous[candidates],
    }
    return [Pick(int(candidates[place]), reason) for place, reason in _greedy(leaves, gains, taught, size)]


def _likeness(model: Model, pool: Floats32, newcomers: Floats32 | None, seed: int) -> Floats:
    """The votes for the newcomers of a small forest that tells them from the model's training stars."""
    if newcomers is None or not len(newcomers):
        return np.zeros(len(pool))
    others = model.matrix[:: 1 + len(model.matrix) // _CANDIDATES]
    matrix = np.concatenate([others, newcomers.repeat(5, axis=0)])  # so that every tree sees each of them
    targets = (np.arange(len(matrix)) >= len(others)).astype(np.int64)
    forest = grow_forest(matrix, targets, 2, n_trees=_TREES, m_try=model.m_try, seed=seed)
    return forest.votes(pool)[:, 1] / _TREES


def _doubts(model: Model, forest: Forest, pool: Floats32) -> tuple[Floats, Floats]:
    """For each star, 1 minus the vote for its leading class, and that vote's lead over the next."""

    def two_largest(start: int) -> Floats:
        shares = model.add_up(forest.votes(pool[start : start + _BLOCK_STARS]) / forest.n_trees)
        return np.sort(shares, axis=1)[:, -2:].copy()

    with ThreadPoolExecutor(available_cores()) as threads:
        top_two = np.concatenate(list(threads.map(two_largest, range(0, len(pool), _BLOCK_STARS))))
    return 1 - top_two[:, 1], top_two[:, 1] - top_two[:, 0]


def _greedy(
    leaves: NDArray[np.int32], gains: dict[str, Floats], taught: Floats, size: int
) -> list[tuple[int, str]]:
    """After each pick its neighbours count as taught, which spreads the batch over the feature space."""
    picks: list[tuple[int, str]] = []
    untaught, is_free = np.ones(len(taught)), np.ones(len(taught), bool)
    for number in range(min(size, len(taught))):
        turn = _TURNS.get(number % 10, UNCERTAIN)
        reason = next((each for each in (turn, UNCERTAIN) if (gains[each] * untaught).any()), UNCOVERED)
        score = gains[reason] * untaught / (1 + taught) if reason != FOLLOW_UP else gains[reason]
        place = int(np.argmax(np.where(is_free, score, -1)))
        proximity = (leaves == leaves[:, place, None]).mean(axis=0)
        taught = taught + proximity
        untaught *= 1 - proximity
        is_free[place] = False
        picks.append((place, reason))
    return picks
