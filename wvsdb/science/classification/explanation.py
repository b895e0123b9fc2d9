"""Why the trees voted as they did."""

import functools
from dataclasses import dataclass

import numpy as np

from wvsdb.science.classification.model import Model
from wvsdb.science.features import Measurement
from wvsdb.science.forest.bagging import typical_rows
from wvsdb.science.forest.paths import Counts, contributions, label_counts


@dataclass(frozen=True, slots=True)
class Contribution:
    feature: str
    value: float  # the star's own; NaN if it could not be measured
    shifts: dict[str, float]  # by class, the share of the votes that this feature adds or takes away


@dataclass(frozen=True, slots=True)
class Explanation:
    """For each class, `base` plus every feature's shift is the share of the `votes`."""

    class_code: str  # the most probable class, whether or not the star is then called unknown
    base: dict[str, float]  # the mix of the stars that a tree was grown on
    votes: dict[str, float]
    contributions: tuple[Contribution, ...]  # those that move `class_code` most come first


@functools.lru_cache(maxsize=1)
def _label_counts(model: Model) -> Counts:
    rows = typical_rows(model.draw_chances)
    return label_counts(model.forest, model.matrix[rows], model.targets[rows])


def explain(model: Model, measurement: Measurement, *, training_row: int = -1) -> Explanation:
    """Each feature's contribution to a star's votes. `training_row` is as in `decide`."""
    row = model.inputs([measurement])[0]
    if training_row < 0:
        training_row = int(model.training_rows(row[None])[0])
    trees = model.trees_without(training_row)
    base, shifts = contributions(model.forest, row, _label_counts(model), trees)
    votes = model.votes_without(row, training_row)[None]
    winner = int(model.add_up(model.label_probabilities(votes)).argmax())
    shifts = model.add_up(shifts)

    def by_class(values: np.ndarray) -> dict[str, float]:
        return dict(zip(model.classes, values.tolist(), strict=True))

    return Explanation(
        class_code=model.classes[winner],
        base=by_class(model.add_up(base[None])[0]),
        votes=by_class(model.add_up(votes / votes.sum())[0]),
        contributions=tuple(
            Contribution(model.feature_names[i], measurement[model.feature_names[i]], by_class(shifts[i]))
            for i in np.argsort(-np.abs(shifts[:, winner]), kind="stable")
        ),
    )
