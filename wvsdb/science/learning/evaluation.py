"""The validation study of Masci et al. 2014, section 5, for any model and its test stars."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from wvsdb.errors import InputError
from wvsdb.science.arrays import Floats, Ints, Mask
from wvsdb.science.classes import UNKNOWN
from wvsdb.science.classification import Decision, Model, decide
from wvsdb.science.classification.decision import UNKNOWN_REASONS
from wvsdb.science.classification.model import vote_shares
from wvsdb.science.features import Measurement
from wvsdb.science.learning import metrics, recipe, relevance
from wvsdb.science.learning.metrics import Confusion
from wvsdb.science.learning.split import stratified_folds
from wvsdb.science.learning.training import TrainingSet
from wvsdb.science.learning.tuning import Progress

Results = dict[str, Any]  # plain numbers, lists and dicts, for JSON; None where there is no value

BRIGHT_W1_MAG = 9.0
FEW_STARS = 20  # a class's scores on fewer are marked as rough
_PAPER_ABLATION = ("phi21_rad", "stetson_l")
_MAX_COMPARISON_STARS = 8_000  # a support vector machine's time grows as the square
_EXAMPLE_REQUIREMENTS = ((0.8, None), (None, 0.01))


@dataclass(frozen=True, slots=True)
class LabelledStar:
    name: str
    measurement: Measurement
    class_code: str
    period_days: float = np.nan  # the literature's


@dataclass(frozen=True, eq=False)
class Trial:
    """A model's answers for labelled stars that it was not trained on."""

    model: Model
    stars: Sequence[LabelledStar]

    @cached_property
    def measurements(self) -> list[Measurement]:
        return [star.measurement for star in self.stars]

    @cached_property
    def truth(self) -> Ints:
        return np.array([self.model.classes.index(star.class_code) for star in self.stars], np.int64)

    @cached_property
    def votes(self) -> Ints:
        return self.model.forest.votes(self.model.inputs(self.measurements)).astype(np.int64)

    @cached_property
    def probabilities(self) -> Floats:
        return self.model.add_up(self.model.label_probabilities(self.votes))

    @cached_property
    def predicted(self) -> Ints:
        """The most probable class, even of a star that the catalogue would leave unknown."""
        return np.asarray(self.probabilities.argmax(axis=1))

    @cached_property
    def decisions(self) -> list[Decision]:
        return decide(self.model, self.measurements)

    @cached_property
    def decided(self) -> Ints:
        """The catalogue's class; -1 for unknown."""
        codes = (*self.model.classes, UNKNOWN)
        places = np.array([codes.index(decision.class_code) for decision in self.decisions], np.int64)
        return np.where(places == len(self.model.classes), -1, places)


def scores(classes: Sequence[str], truth: Ints, predicted: Ints) -> Results:
    confusion = Confusion.of(truth, predicted, len(classes))
    return {
        "n_stars": len(truth),
        "accuracy": confusion.accuracy,
        "accuracy_interval": metrics.interval(int(confusion.counts.trace()), len(truth)),
        "balanced_accuracy": confusion.class_mean(confusion.efficiency),
        "macro_f1": confusion.class_mean(confusion.f1),
        "confusion": {
            code: dict(zip((*classes, UNKNOWN), row, strict=True))
            for code, row in zip(classes, confusion.counts, strict=True)
        },
        "per_class": {
            code: {
                "n_stars": confusion.n_true[i],
                "efficiency": confusion.efficiency[i],
                "efficiency_interval": metrics.interval(
                    int(confusion.counts[i, i]), int(confusion.n_true[i])
                ),
                "specificity": confusion.specificity[i],
                "precision": confusion.precision[i],
                "f1": confusion.f1[i],
                "few_stars": confusion.n_true[i] < FEW_STARS,
            }
            for i, code in enumerate(classes)
        },
    }


def evaluate_trial(
    trial: Trial,
    training: Sequence[Measurement] = (),
    *,
    ablate: Sequence[str] | None = None,
    efficiency: float | None = None,
    false_positive_rate: float | None = None,
    compare: bool = False,
    jobs: int = 1,
    progress: Progress | None = None,
) -> Results:
    """Every number of the report. `training` holds the model's training stars in order, if they are known.

    The top-level scores give every star its most probable class, as the paper does; `catalogue` has the
    scores with `unknown` allowed.
    """
    model, truth = trial.model, trial.truth
    recipe.check_requirement(efficiency, false_positive_rate)
    if strangers := [name for name in ablate or () if name not in model.feature_names]:
        raise InputError(
            f"The model has no feature {strangers[0]!r}. It has: {', '.join(model.feature_names)}."
        )
    bright = np.array([star.measurement["w1_mag"] <= BRIGHT_W1_MAG for star in trial.stars], bool)
    clipped = relevance.without_extremes(model.matrix)
    lost, scaled = relevance.importances(model)
    requirements = (
        _EXAMPLE_REQUIREMENTS
        if efficiency is false_positive_rate is None
        else ((efficiency, false_positive_rate),)
    )
    results = {
        "model": describe(model),
        **scores(model.classes, truth, trial.predicted),
        "bright": scores(model.classes, truth[bright], trial.predicted[bright]),
        "catalogue": _catalogue_scores(trial),
        "calibration": {
            "probabilities": _reliability(truth, trial.probabilities),
            "votes": _reliability(truth, model.add_up(vote_shares(trial.votes))),
        },
        "roc": {code: _roc(truth == i, trial.probabilities[:, i]) for i, code in enumerate(model.classes)},
        "thresholds": _thresholds(trial, training, requirements) if training else [],
        "tuning": model.metadata.get("tuning"),
        "correlations": relevance.correlations(clipped),
        "collinearity": dict(zip(model.feature_names, relevance.collinearity(clipped), strict=True)),
        "importance": _by_feature(model, scaled),
        "accuracy_lost": _by_feature(model, lost),
        "ablation": _ablation(trial, _default_ablation(model, lost) if ablate is None else ablate, jobs),
        "comparison": _comparison(model, jobs, progress) if compare else None,
    }
    return plain(results)  # type: ignore[no-any-return]


def describe(model: Model) -> Results:
    stars = TrainingSet.of(model)
    winners = model.add_up(model.label_probabilities(model.out_of_bag_votes)).argmax(axis=1)
    return {
        "name": model.name,
        "simulated": model.simulated,
        "classes": model.classes,
        "features": model.feature_names,
        "systems": model.systems,
        "n_trees": model.forest.n_trees,
        "m_try": model.m_try,
        "seed": model.seed,
        "training_stars": dict(zip(model.classes, np.bincount(stars.truth), strict=True)),
        "out_of_bag_accuracy": np.mean(winners == stars.truth),
        "priors": model.priors,
        "thresholds": model.thresholds,
        "metadata": {key: value for key, value in model.metadata.items() if key != "tuning"},
    }


def plain(value: Any) -> Any:
    """`value` with numpy's types replaced by Python's, and NaN by None."""
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [plain(item) for item in value]
    value = value.item() if isinstance(value, np.generic) else value
    return None if isinstance(value, float) and not np.isfinite(value) else value


def _catalogue_scores(trial: Trial) -> Results:
    classified = trial.decided >= 0
    reasons = Counter(flag for each in trial.decisions for flag in each.flags if flag in UNKNOWN_REASONS)
    return {
        **scores(trial.model.classes, trial.truth, trial.decided),
        "unknown": dict(reasons),
        "accuracy_of_classified": metrics.ratio((trial.decided == trial.truth).sum(), classified.sum())[()],
    }


def _reliability(truth: Ints, probabilities: Floats) -> Results:
    bins = metrics.Reliability.of(truth, probabilities)
    return {
        "expected_calibration_error": bins.expected_calibration_error,
        "n_stars": bins.n_stars,
        "probability": bins.probability,
        "accuracy": bins.accuracy,
    }


def _roc(is_member: Mask, probabilities: Floats) -> Results:
    efficiency, false_positive_rate = metrics.roc_curve(is_member, probabilities)
    return {
        "threshold": metrics.PROBABILITY_STEPS,
        "efficiency": efficiency,
        "false_positive_rate": false_positive_rate,
        "area": metrics.area_under_roc(is_member, probabilities),
    }


def _thresholds(
    trial: Trial, training: Sequence[Measurement], requirements: Sequence[tuple[float | None, float | None]]
) -> list[Results]:
    """Thresholds chosen on the training stars' out-of-bag votes, and what they give on the test stars."""
    model = trial.model
    training_scores = recipe.unthresholded_scores(model, training, np.arange(len(training)))
    test_scores = recipe.unthresholded_scores(model, trial.measurements)
    tables = []
    for efficiency, rate in requirements:
        limits = recipe.choose_thresholds(TrainingSet.of(model).truth, training_scores, efficiency, rate)
        passes = test_scores >= [limit or 0 for limit in limits]
        predicted = np.where(passes.any(axis=1), passes.argmax(axis=1), -1)
        per_class = scores(model.classes, trial.truth, predicted)["per_class"]
        for code, limit in zip(model.classes, limits, strict=True):
            per_class[code]["threshold"] = limit
        tables.append({"efficiency": efficiency, "false_positive_rate": rate, "per_class": per_class})
    return tables


def _by_feature(model: Model, values: Floats) -> Results:
    rows = (dict(zip(model.classes, row, strict=True)) for row in values)
    return dict(zip(model.feature_names, rows, strict=True))


def _default_ablation(model: Model, accuracy_lost: Floats) -> Sequence[str]:
    """The paper's choice for its features; otherwise the two most important."""
    if model.feature_names == recipe.FEATURE_SETS["paper"]:
        return _PAPER_ABLATION
    return [model.feature_names[i] for i in np.argsort(-accuracy_lost.mean(axis=1), kind="stable")[:2]]


def _ablation(trial: Trial, names: Sequence[str], jobs: int) -> list[Results]:
    """Scores by majority vote: with every feature, without each named one, and without all of them."""
    model, names = trial.model, list(dict.fromkeys(names))
    matrix = model.inputs(trial.measurements)
    rows = []
    for group in [[], *([name] for name in names), *([names] if len(names) > 1 else [])]:
        votes = relevance.votes_without(model, matrix, group, jobs) if group else trial.votes
        confusion = Confusion.of(trial.truth, (votes @ model.membership).argmax(axis=1), len(model.classes))
        efficiency = dict(zip(model.classes, confusion.efficiency, strict=True))
        rows.append({"without": group, "accuracy": confusion.accuracy, "efficiency": efficiency})
    return rows


def _comparison(model: Model, jobs: int, progress: Progress | None) -> Results:
    from wvsdb.science.learning.comparison import compare_methods  # scikit-learn takes a second to import

    stars = recipe.stratified_sample(TrainingSet.of(model), _MAX_COMPARISON_STARS, model.seed)
    folds = stratified_folds(stars.targets, recipe.Recipe().n_folds, model.seed)
    contenders = compare_methods(stars, folds, model.forest.n_trees, model.m_try, model.seed, jobs, progress)
    return {
        "n_stars": len(folds),
        "methods": {
            each.method: {
                "settings": each.settings,
                "accuracy": each.fold_accuracy.mean(),
                "fold_accuracy": each.fold_accuracy,
                "p_value": each.p_value,
                "cpu_seconds": each.cpu_seconds,
            }
            for each in contenders
        },
    }
