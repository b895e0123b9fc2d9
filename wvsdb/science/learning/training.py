"""From labelled measurements to a model."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from wvsdb.errors import InputError
from wvsdb.science.arrays import Floats32, Ints
from wvsdb.science.classes import BUILT_IN_CLASSES, UNKNOWN, VariableClass, top_level
from wvsdb.science.classification.anomaly import without_chance_periods
from wvsdb.science.classification.decision import TOO_FEW_POINTS, objection
from wvsdb.science.classification.inputs import feature_columns, feature_matrix
from wvsdb.science.classification.model import MAX_SEED, MAX_TRAINING_STARS, TITLE, Model, vote_shares
from wvsdb.science.features import EXTENDED_FEATURES, FEATURE_VERSION, Measurement
from wvsdb.science.forest.bagging import draw_chances, out_of_bag_votes
from wvsdb.science.forest.grow import grow_forest
from wvsdb.science.forest.nodes import MAX_LABELS, MAX_TREES
from wvsdb.science.learning.anomaly import ANOMALY_FEATURES, anomaly_limits, grow_anomaly_forest
from wvsdb.science.learning.calibration import balanced_mix, fit_calibration

DEFAULT_TREES = 700
DEFAULT_BALANCE = 0.1
DEFAULT_THINNING = 0.4  # stronger thinning begins to cost the common classes
MIN_TREES = 25  # with fewer, some stars have no out-of-bag votes to calibrate on
MIN_CLASS_STARS = 10
MIN_SYSTEM_STARS = 20


@dataclass(frozen=True, slots=True)
class TrainingSet:
    """Labelled stars as arrays. See `Model` for the names."""

    matrix: Floats32
    targets: Ints
    labels: tuple[str, ...]
    classes: tuple[str, ...]
    label_classes: Ints

    @classmethod
    def of(cls, model: Model) -> "TrainingSet":
        return cls(model.matrix, model.targets, model.labels, model.classes, np.array(model.label_classes))

    @property
    def truth(self) -> Ints:
        """Each star's place in `classes`."""
        return self.label_classes[self.targets]


def training_set(
    measurements: Sequence[Measurement],
    labels: Sequence[str],
    feature_names: Sequence[str],
    known_classes: Sequence[VariableClass] = BUILT_IN_CLASSES,
) -> TrainingSet:
    """Check and encode labelled stars. A subclass with too few stars to learn counts as its class."""
    if len(measurements) != len(labels):
        raise InputError(f"There are {len(measurements)} measurements but {len(labels)} labels.")
    if len(labels) > MAX_TRAINING_STARS:
        raise InputError(f"{len(labels):,} training stars are past the limit of {MAX_TRAINING_STARS:,}.")
    if n_thin := sum(TOO_FEW_POINTS in measurement.flags for measurement in measurements):
        raise InputError(f"{n_thin} training stars have too few points to measure. Leave them out.")
    counts = Counter(map(str, labels))
    parents = {label: top_level(label, known_classes) for label in counts}
    _check_classes(Counter(parents[label] for label in labels))
    kept = {label: label if count >= MIN_CLASS_STARS else parents[label] for label, count in counts.items()}
    order = {entry.code: place for place, entry in enumerate(known_classes)}
    classes, codes = (
        sorted(set(each), key=lambda code: (order.get(code, len(order)), code))
        for each in (parents.values(), kept.values())
    )
    if len(codes) > MAX_LABELS:
        raise InputError(f"{len(codes)} classes and subclasses are past the limit of {MAX_LABELS}.")
    places = {label: codes.index(code) for label, code in kept.items()}
    matrix = feature_matrix(measurements, feature_columns(feature_names))
    if np.isnan(matrix).all():
        raise InputError(f"No training star has a value for any of {', '.join(feature_names)}.")
    return TrainingSet(
        matrix=matrix,
        targets=np.array([places[label] for label in labels]),
        labels=tuple(codes),
        classes=tuple(classes),
        label_classes=np.array([classes.index(top_level(code, known_classes)) for code in codes]),
    )


def default_m_try(n_features: int) -> int:
    """Breiman's rule of thumb."""
    return math.isqrt(n_features)


def check_settings(
    title: str, n_trees: int, m_try: int | None, n_features: int, balance: float, seed: int
) -> None:
    if not TITLE.fullmatch(title):
        raise InputError(
            f"{title!r} cannot name a model. Start with a letter, and use up to 48 letters, digits, "
            "dots, hyphens and underscores."
        )
    for what, value, lowest, highest in (
        ("The number of trees", n_trees, MIN_TREES, MAX_TREES),
        ("m_try", 1 if m_try is None else m_try, 1, n_features),
        ("The balance", balance, 0, 1),
        ("The seed", seed, 0, MAX_SEED),
    ):
        if not lowest <= value <= highest:
            raise InputError(f"{what} is {value}; it must be from {lowest} to {highest}.")


def train_model(
    measurements: Sequence[Measurement],
    labels: Sequence[str],
    *,
    title: str = "model",
    feature_names: Sequence[str] = EXTENDED_FEATURES,
    known_classes: Sequence[VariableClass] = BUILT_IN_CLASSES,
    n_trees: int = DEFAULT_TREES,
    m_try: int | None = None,
    balance: float = DEFAULT_BALANCE,
    thinning: float = DEFAULT_THINNING,
    seed: int = 0,
    simulated: bool = False,
    metadata: Mapping[str, Any] | None = None,
    jobs: int = 1,
) -> Model:
    """Grow and calibrate a forest. The same arguments give the same bytes, whatever `jobs` is.

    A label is the most specific code known for the star; one that is not in `known_classes` is a
    periodic class of its own. Row i of the model's training matrix is `measurements[i]`. `balance` is
    the least that a class is taken to be worth, as a part of an equal share: 0 keeps the training
    set's mix, and 1 lifts every rare class to about an equal one. `thinning` shows each tree fewer
    stars of the common labels, so that the votes resolve the rare ones; 0 gives Breiman's bootstrap.
    """
    stars = training_set(measurements, labels, feature_names, known_classes)
    check_settings(title, n_trees, m_try, len(feature_names), balance, seed)
    m_try = m_try or default_m_try(len(feature_names))
    forest = grow_forest(
        stars.matrix,
        stars.targets,
        len(stars.labels),
        n_trees=n_trees,
        m_try=m_try,
        seed=seed,
        thinning=thinning,
        jobs=jobs,
    )
    votes = out_of_bag_votes(forest, stars.matrix, seed, draw_chances(stars.targets, thinning))
    mix = balanced_mix(np.bincount(stars.targets), stars.label_classes, balance)
    anomaly_inputs = without_chance_periods(feature_matrix(measurements, feature_columns(ANOMALY_FEATURES)))
    anomaly_forest, anomaly_scores = grow_anomaly_forest(anomaly_inputs, stars.truth, seed, jobs)
    aperiodic = {entry.code for entry in known_classes if not entry.periodic}
    systems = Counter(measurement.system for measurement in measurements)
    enough_stars = min(MIN_SYSTEM_STARS, max(systems.values()))
    model = Model(
        title=title,
        classes=stars.classes,
        periodic_classes=tuple(code for code in stars.classes if code not in aperiodic),
        labels=stars.labels,
        label_classes=tuple(stars.label_classes.tolist()),
        feature_names=tuple(feature_names),
        feature_version=FEATURE_VERSION,
        systems=tuple(sorted(system for system, count in systems.items() if count >= enough_stars)),
        simulated=simulated,
        m_try=m_try,
        seed=seed,
        thinning=float(thinning),
        priors=dict(zip(stars.classes, np.bincount(stars.label_classes, mix).tolist(), strict=True)),
        thresholds={},
        metadata=dict(metadata or {}),
        forest=forest,
        matrix=stars.matrix,
        targets=stars.targets,
        out_of_bag_votes=votes.astype(np.uint16),
        calibration=fit_calibration(vote_shares(votes), stars.targets, mix),
        anomaly_forest=anomaly_forest,
        anomaly_features=ANOMALY_FEATURES,
        anomaly_limits={},
        training_anomaly=anomaly_scores,
    )
    winners = model.add_up(model.label_probabilities(votes)).argmax(axis=1).tolist()
    reasons = [
        objection(model, each, stars.classes[at]) for each, at in zip(measurements, winners, strict=True)
    ]
    limits = anomaly_limits(anomaly_scores, stars.truth, np.array([each is not None for each in reasons]))
    return replace(model, anomaly_limits=dict(zip(stars.classes, limits.tolist(), strict=True)))


def _check_classes(counts: Counter[str]) -> None:
    listed = ", ".join(f"{code} {count}" for code, count in sorted(counts.items())) or "no stars"
    if UNKNOWN in counts or not all(0 < len(code) <= 200 and code.isprintable() for code in counts):
        raise InputError(f"A label must be the code of a class, and not {UNKNOWN!r}; got {listed}.")
    if len(counts) < 2:
        raise InputError(f"Training needs at least two classes, and has {listed}. Add labels of another.")
    if min(counts.values()) < MIN_CLASS_STARS:
        raise InputError(
            f"Training needs at least {MIN_CLASS_STARS} stars of each class, and has {listed}. "
            "Add labels, or leave the small classes out."
        )
