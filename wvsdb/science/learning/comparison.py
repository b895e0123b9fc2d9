"""The forest beside a neural network, k-nearest neighbours and a support vector machine."""

import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import stats
from sklearn.exceptions import ConvergenceWarning
from sklearn.impute import SimpleImputer
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import QuantileTransformer, StandardScaler
from sklearn.svm import SVC

from wvsdb.science.arrays import Floats, Ints
from wvsdb.science.learning.training import TrainingSet
from wvsdb.science.learning.tuning import Progress, cross_validate

FOREST = "random forest"


@dataclass(frozen=True, slots=True)
class Contender:
    method: str
    settings: dict[str, Any]  # the best of its grid
    fold_accuracy: Floats
    cpu_seconds: float  # to train and predict every fold with those settings
    p_value: float  # of a paired t-test against the forest over the folds; NaN for the forest


def _grids(
    n_features: int, n_stars: int, seed: int
) -> dict[str, tuple[Callable[..., Any], list[dict[str, Any]]]]:
    def network(units: int, decay: float) -> Any:
        return MLPClassifier((units,), alpha=decay, solver="lbfgs", max_iter=300, random_state=seed)

    return {
        "neural network": (network, [{"units": n, "decay": decay} for n in (16, 48) for decay in (0.3, 3.0)]),
        "k-nearest neighbours": (
            lambda k: KNeighborsClassifier(k, weights="distance"),
            [{"k": k} for k in (1, 3, 5, 9, 15, 25, 41) if k < n_stars],
        ),
        "support vector machine": (
            lambda cost, width: SVC(C=cost, gamma=1 / (width * n_features)),
            [{"cost": cost, "width": width} for cost in (1, 8, 64) for width in (1, 4)],
        ),
    }


def compare_methods(
    stars: TrainingSet,
    folds: Ints,
    n_trees: int,
    m_try: int,
    seed: int,
    jobs: int = 1,
    progress: Progress | None = None,
) -> list[Contender]:
    """Tune each method on the same folds. The forest comes first."""
    started = time.process_time()
    forest_accuracy = cross_validate(stars, folds, [m_try], n_trees, seed, jobs).accuracy[0, -1]
    settings = {"m_try": m_try, "trees": n_trees}
    contenders = [Contender(FOREST, settings, forest_accuracy, time.process_time() - started, np.nan)]
    splits = [_scaled_split(stars, folds == fold, seed) for fold in range(folds.max() + 1)]
    grids = _grids(stars.matrix.shape[1], min(len(split[0]) for split in splits), seed)
    n_done, n_steps = 0, sum(len(grid) for _, grid in grids.values())
    for method, (build, grid) in grids.items():
        trials = []
        for settings in grid:
            started = time.process_time()
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", ConvergenceWarning)  # the limit on steps is early stopping
                scores = np.array([build(**settings).fit(*split[:2]).score(*split[2:]) for split in splits])
            seconds = time.process_time() - started
            trials.append(Contender(method, settings, scores, seconds, _p_value(scores, forest_accuracy)))
            n_done += 1
            if progress:
                progress(n_done, n_steps)
        contenders.append(max(trials, key=lambda trial: trial.fold_accuracy.mean()))
    return contenders


def _scaled_split(stars: TrainingSet, held_out: np.ndarray, seed: int) -> tuple[Floats, Ints, Floats, Ints]:
    """Unlike trees, these methods need features with no gaps or long tails, on one scale."""
    scaler = make_pipeline(
        SimpleImputer(strategy="median", keep_empty_features=True),
        QuantileTransformer(n_quantiles=min(1000, int((~held_out).sum())), random_state=seed),
        StandardScaler(),
    )
    training = scaler.fit_transform(stars.matrix[~held_out].astype(np.float64))
    return training, stars.truth[~held_out], scaler.transform(stars.matrix[held_out]), stars.truth[held_out]


def _p_value(first: Floats, second: Floats) -> float:
    differences = first - second
    if np.ptp(differences) < 1e-12:  # no scatter for the test to measure a difference against
        return 1.0 if abs(differences[0]) < 1e-12 else np.nan
    return float(stats.ttest_rel(first, second).pvalue)
