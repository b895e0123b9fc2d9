"""Divide stars between training and test, and among folds, keeping the mix of labels."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from wvsdb.science.arrays import Ints, Mask

TEST_SHARE = 0.2


def choose_test_stars(
    names: Sequence[str], labels: Sequence[str], settled: Sequence[bool | None], seed: int
) -> Mask:
    """Which stars are for testing. Those `settled` keep their side; the rest fill each label's share.

    The choice follows from the stars' names, so it does not depend on their order.
    """
    is_test = np.array([bool(side) for side in settled], bool)
    members = defaultdict(list)
    for star, label in enumerate(labels):
        members[label].append(star)
    for stars in members.values():
        newcomers = [star for star in stars if settled[star] is None]
        newcomers.sort(key=lambda star: hashlib.sha256(f"{seed}:{names[star]}".encode()).digest())
        n_wanted = round(TEST_SHARE * len(stars)) - int(is_test[stars].sum())
        is_test[newcomers[: max(n_wanted, 0)]] = True
    return is_test


def stratified_folds(targets: Ints, n_folds: int, seed: int) -> Ints:
    """Each star's fold. Sizes differ by at most one, overall and within each label."""
    # RandomState's stream is frozen, so the folds are the same in every version of numpy.
    shuffled = np.random.RandomState(seed).permutation(len(targets))
    folds = np.empty(len(targets), np.int64)
    folds[shuffled[np.argsort(targets[shuffled], kind="stable")]] = np.arange(len(targets)) % n_folds
    return folds
