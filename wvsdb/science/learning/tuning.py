"""Choose m_try by cross-validation, and trace accuracy against the number of trees on the way."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from wvsdb.science.arrays import Floats, Ints
from wvsdb.science.forest.grow import grow_forest
from wvsdb.science.learning.training import TrainingSet, default_m_try

Progress = Callable[[int, int], None]  # steps done, steps in all
_TREE_COUNTS = (10, 25, 50, 100, 200, 300, 400, 500, 700, 1000, 1500, 2000, 3000, 4000)


@dataclass(frozen=True, slots=True)
class Tuning:
    m_trys: tuple[int, ...]
    tree_counts: tuple[int, ...]
    accuracy: Floats  # (m_try, tree count, fold)

    @property
    def best_m_try(self) -> int:
        """The most accurate with all the trees; of equals, the smallest."""
        return self.m_trys[int(self.accuracy[:, -1].mean(axis=1).round(12).argmax())]


def m_try_grid(n_features: int) -> tuple[int, ...]:
    """Every value for a few features; otherwise half to three times the rule of thumb."""
    if n_features <= 10:
        return tuple(range(1, n_features + 1))
    return tuple(round(factor * default_m_try(n_features)) for factor in (0.5, 1, 2, 3))


def tree_counts_up_to(n_trees: int) -> tuple[int, ...]:
    return (*(count for count in _TREE_COUNTS if count < n_trees), n_trees)


def held_out_votes(
    stars: TrainingSet,
    held_out: NDArray[np.bool_],
    m_try: int,
    tree_counts: Sequence[int],
    seed: int,
    jobs: int,
) -> Ints:
    """Votes (tree count, star, label) for the `held_out` stars, from one forest grown on the others."""
    matrix, targets = stars.matrix[~held_out], stars.targets[~held_out]
    parts = [
        grow_forest(
            matrix,
            targets,
            len(stars.labels),
            first_tree=first,
            n_trees=last - first,
            m_try=m_try,
            seed=seed,
            jobs=jobs,
        ).votes(stars.matrix[held_out])
        for first, last in zip([0, *tree_counts], tree_counts, strict=False)
    ]
    return np.cumsum(parts, axis=0, dtype=np.int64)


def cross_validate(
    stars: TrainingSet,
    folds: Ints,
    m_trys: Sequence[int],
    n_trees: int,
    seed: int,
    jobs: int = 1,
    progress: Progress | None = None,
) -> Tuning:
    """The share of held-out stars whose class wins the vote."""
    tree_counts, n_folds = tree_counts_up_to(n_trees), int(folds.max()) + 1
    membership = np.eye(len(stars.classes), dtype=np.int64)[stars.label_classes]
    accuracy = np.empty((len(m_trys), len(tree_counts), n_folds))
    for step, (fold, place) in enumerate(np.ndindex(n_folds, len(m_trys))):
        votes = held_out_votes(stars, folds == fold, m_trys[place], tree_counts, seed, jobs)
        winners = (votes @ membership).argmax(axis=2)
        accuracy[place, :, fold] = (winners == stars.truth[folds == fold]).mean(axis=1)
        if progress:
            progress(step + 1, n_folds * len(m_trys))
    return Tuning(tuple(m_trys), tree_counts, accuracy)
