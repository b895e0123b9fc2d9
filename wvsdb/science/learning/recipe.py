"""Training as `wvsdb train` does it: tune, grow, then set thresholds."""

import dataclasses
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from typing import Any

import numpy as np

import wvsdb
from wvsdb.errors import InputError
from wvsdb.science.arrays import Floats, Ints
from wvsdb.science.classes import BUILT_IN_CLASSES, VariableClass
from wvsdb.science.classification import Decision, Model, decide
from wvsdb.science.features import EXTENDED_FEATURES, PAPER_FEATURES, Measurement
from wvsdb.science.forest.nodes import MAX_TREES
from wvsdb.science.learning import metrics, training
from wvsdb.science.learning.split import stratified_folds
from wvsdb.science.learning.tuning import Progress, cross_validate, m_try_grid

FEATURE_SETS = {"paper": PAPER_FEATURES, "extended": EXTENDED_FEATURES}
MAX_TUNING_STARS = 10_000  # the best m_try hardly moves with more


@dataclasses.dataclass(frozen=True, slots=True)
class Recipe:
    features: str = "extended"
    n_trees: int = training.DEFAULT_TREES
    m_try: int | None = None  # None: tune it
    tuning_trees: int | None = None  # None: the paper's 1,000 for its features, otherwise 200
    n_folds: int = 10
    balance: float = training.DEFAULT_BALANCE
    seed: int = 0
    efficiency: float | None = None  # at most one of these two sets each class's threshold
    false_positive_rate: float | None = None

    @property
    def is_paper(self) -> bool:
        return self.features == "paper"

    @property
    def feature_names(self) -> tuple[str, ...]:
        return FEATURE_SETS[self.features]

    def check(self, title: str) -> None:
        if self.features not in FEATURE_SETS:
            raise InputError(
                f"There is no feature set {self.features!r}. Choose {' or '.join(FEATURE_SETS)}."
            )
        training.check_settings(
            title, self.n_trees, self.m_try, len(self.feature_names), self.balance, self.seed
        )
        if not 2 <= self.n_folds <= 20 or not (
            self.tuning_trees is None or 1 <= self.tuning_trees <= MAX_TREES
        ):
            raise InputError(f"Tuning takes 2 to 20 folds and 1 to {MAX_TREES:,} trees.")
        check_requirement(self.efficiency, self.false_positive_rate)


def check_requirement(efficiency: float | None, false_positive_rate: float | None) -> None:
    if efficiency is not None and false_positive_rate is not None:
        raise InputError(
            "One threshold cannot fix both the efficiency and the false-positive rate. Give one."
        )
    for what, share in (("efficiency", efficiency), ("false-positive rate", false_positive_rate)):
        if share is not None and not 0 < share < 1:
            raise InputError(
                f"The required {what} is {share:g}; give a share between 0 and 1, such as 0.9 or 0.02."
            )


def follow_recipe(
    measurements: Sequence[Measurement],
    labels: Sequence[str],
    recipe: Recipe,
    *,
    title: str,
    known_classes: Sequence[VariableClass] = BUILT_IN_CLASSES,
    simulated: bool = False,
    metadata: Mapping[str, Any] | None = None,
    jobs: int = 1,
    progress: Progress | None = None,
) -> Model:
    """A tuned model, whose metadata holds the recipe, the tuning curves and the library versions."""
    recipe.check(title)
    stars = training.training_set(measurements, labels, recipe.feature_names, known_classes)
    notes = {
        **(metadata or {}),
        "recipe": dataclasses.asdict(recipe),
        "versions": {"wvsdb": wvsdb.__version__}
        | {name: version(name) for name in ("numpy", "numba", "scipy")},
    }
    m_try = recipe.m_try
    if m_try is None:
        sample = stratified_sample(stars, MAX_TUNING_STARS, recipe.seed)
        folds = stratified_folds(sample.targets, recipe.n_folds, recipe.seed)
        n_trees = recipe.tuning_trees or (1000 if recipe.is_paper else 200)
        tuning = cross_validate(
            sample, folds, m_try_grid(len(recipe.feature_names)), n_trees, recipe.seed, jobs, progress
        )
        m_try = tuning.best_m_try
        notes["tuning"] = {
            "n_stars": len(folds),
            "m_trys": list(tuning.m_trys),
            "tree_counts": list(tuning.tree_counts),
            "fold_accuracy": tuning.accuracy.round(6).tolist(),
        }
    model = training.train_model(
        measurements,
        labels,
        title=title,
        feature_names=recipe.feature_names,
        known_classes=known_classes,
        n_trees=recipe.n_trees,
        m_try=m_try,
        balance=recipe.balance,
        thinning=0.0 if recipe.is_paper else training.DEFAULT_THINNING,
        seed=recipe.seed,
        simulated=simulated,
        metadata=notes,
        jobs=jobs,
    )
    return with_thresholds(model, measurements, recipe.efficiency, recipe.false_positive_rate)


def stratified_sample(stars: training.TrainingSet, most: int, seed: int) -> training.TrainingSet:
    if len(stars.targets) <= most:
        return stars
    chosen = stratified_folds(stars.targets, 100, seed) * 37 % 100 < 100 * most // len(stars.targets)
    return dataclasses.replace(stars, matrix=stars.matrix[chosen], targets=stars.targets[chosen])


def class_scores(model: Model, decisions: Sequence[Decision]) -> Floats:
    """(star, class): the probability where the star is given the class, and otherwise -1."""
    scores = np.full((len(decisions), len(model.classes)), -1.0)
    for star, decision in enumerate(decisions):
        if decision.class_code in model.classes:
            scores[star, model.classes.index(decision.class_code)] = decision.probability
    return scores


def unthresholded_scores(
    model: Model, measurements: Sequence[Measurement], training_rows: Ints | None = None
) -> Floats:
    no_thresholds = dict.fromkeys(model.classes, 0.0)
    return class_scores(
        model, decide(model, measurements, thresholds=no_thresholds, training_rows=training_rows)
    )


def choose_thresholds(
    truth: Ints, scores: Floats, efficiency: float | None, false_positive_rate: float | None
) -> list[float | None]:
    """Each class's threshold; None where the efficiency is out of reach."""
    if efficiency is not None:
        return [
            metrics.threshold_for_efficiency(truth == i, each, efficiency) for i, each in enumerate(scores.T)
        ]
    rate = 1.0 if false_positive_rate is None else false_positive_rate
    return [metrics.threshold_for_false_positives(truth == i, each, rate) for i, each in enumerate(scores.T)]


def with_thresholds(
    model: Model,
    measurements: Sequence[Measurement],
    efficiency: float | None,
    false_positive_rate: float | None,
) -> Model:
    """The model with thresholds set on the out-of-bag votes of its training `measurements`.

    A class that cannot reach the efficiency gets no threshold.
    """
    if efficiency is None and false_positive_rate is None:
        return model
    scores = unthresholded_scores(model, measurements, np.arange(len(measurements)))
    limits = choose_thresholds(training.TrainingSet.of(model).truth, scores, efficiency, false_positive_rate)
    thresholds = {code: limit for code, limit in zip(model.classes, limits, strict=True) if limit is not None}
    metadata = dict(model.metadata)
    if "recipe" in metadata:
        metadata["recipe"] = metadata["recipe"] | {
            "efficiency": efficiency,
            "false_positive_rate": false_positive_rate,
        }
    return dataclasses.replace(model, thresholds=thresholds, metadata=metadata)
