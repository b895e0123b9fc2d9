"""The one place where votes become a class."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from wvsdb.errors import InputError
from wvsdb.science.arrays import Floats32
from wvsdb.science.classes import UNKNOWN
from wvsdb.science.classification.model import Model, vote_shares
from wvsdb.science.classification.periods import Ephemeris, ephemeris_for
from wvsdb.science.features import Measurement
from wvsdb.science.lightcurve.curve import WISE
from wvsdb.science.periods.verdict import ALTERNATION_MAG

# Why a star is unknown.
TOO_FEW_POINTS = "too_few_points"
UNTRAINED_SURVEY = "untrained_survey"
NOT_VARIABLE = "not_variable"
TOO_NOISY = "too_noisy"
UNEXPLAINED_VARIATION = "unexplained_variation"
UNPROVEN_ECLIPSE = "unproven_eclipse"
ANOMALOUS = "anomalous"
BELOW_THRESHOLD = "below_threshold"
UNKNOWN_REASONS = (
    TOO_FEW_POINTS,
    UNTRAINED_SURVEY,
    NOT_VARIABLE,
    TOO_NOISY,
    UNEXPLAINED_VARIATION,
    UNPROVEN_ECLIPSE,
    ANOMALOUS,
    BELOW_THRESHOLD,
)

SIMULATED_MODEL = "simulated_model"
PERIOD_FROM_CLASS = "period_from_class"

# With no period, a periodic class needs this `variability_sigma`. Under 1 % of constants reach the higher
# limit, which is all that protects a forest that has never seen one.
MIN_VARIABILITY_SIGMA, MIN_VARIABILITY_SIGMA_UNAIDED = 3.0, 4.0
# A curve that could hide a variation this large, as great as any RR Lyrae star's in W1, proves no star constant.
MAX_HIDDEN_AMPLITUDE_MAG = 0.5
# Hardly any constant varies this clearly, or reads this differently after WISE's hibernation.
MAX_CONSTANT_SIGMA, MAX_CONSTANT_STEP_MAG = 6.0, 0.3
# WISE's scans repeat every second orbit, and so do their faults. Only a large wave there is the star's.
_TWO_ORBITS_DAYS = (0.125, 0.137)


@dataclass(frozen=True, slots=True)
class Decision:
    """One star's result. A number that has no value is NaN."""

    class_code: str
    subclass: str | None
    probability: float  # NaN for `unknown`
    probabilities: dict[str, float]  # by class; empty where the model does not apply to the star
    votes: dict[str, float]  # by class, the raw share of the trees; empty with too few points
    anomaly_score: float
    flags: tuple[str, ...]
    period_days: float
    period_err_days: float
    period_verdict: str
    rival_period_days: float
    rival_kind: str | None
    second_period_days: float
    epoch_bjd: float


def decide(
    model: Model,
    measurements: Sequence[Measurement],
    *,
    thresholds: Mapping[str, float] | None = None,
    priors: Mapping[str, float] | None = None,
    training_rows: ArrayLike | None = None,
) -> list[Decision]:
    """Classify stars. A star's result does not depend on the others in the call.

    `thresholds` replace the model's own for the classes that they name. For a training star, only
    the trees that were grown without it vote. It is known by its features or, if new photometry has
    changed them, by its row of the training matrix in `training_rows` (-1 for other stars).
    """
    limits = {**model.thresholds, **model.by_class(thresholds or {}, "thresholds", highest=1)}
    votes, anomaly_scores = _ballots(model, measurements, training_rows)
    by_label = model.label_probabilities(votes, priors)
    by_class = model.add_up(by_label)
    winners = by_class.argmax(axis=1)
    best_labels = (by_label * model.membership.T[winners]).argmax(axis=1)
    results = zip(
        measurements,
        winners.tolist(),
        best_labels.tolist(),
        by_class.tolist(),
        model.add_up(vote_shares(votes)).tolist(),
        anomaly_scores.tolist(),
        strict=True,
    )
    decisions = []
    for measurement, winner, best_label, probabilities, shares, anomaly in results:
        code, label = model.classes[winner], model.labels[best_label]
        reason = objection(model, measurement, code)
        applies = reason is None
        if applies and anomaly > model.anomaly_limits[code]:
            reason = ANOMALOUS
        elif applies and probabilities[winner] < limits.get(code, 0):
            reason = BELOW_THRESHOLD
        is_aperiodic = reason == NOT_VARIABLE or (reason is None and code not in model.periodic_classes)
        ephemeris = Ephemeris() if is_aperiodic else ephemeris_for(UNKNOWN if reason else code, measurement)
        own_flags = (reason, ephemeris.from_class and PERIOD_FROM_CLASS, model.simulated and SIMULATED_MODEL)
        decisions.append(
            Decision(
                class_code=UNKNOWN if reason else code,
                subclass=None if reason or label == code else label,
                probability=math.nan if reason else probabilities[winner],
                probabilities=dict(zip(model.classes, probabilities, strict=True)) if applies else {},
                votes={} if reason == TOO_FEW_POINTS else dict(zip(model.classes, shares, strict=True)),
                anomaly_score=anomaly if applies else math.nan,
                flags=tuple(dict.fromkeys([*measurement.flags, *filter(None, own_flags)])),  # type: ignore[list-item]
                period_days=ephemeris.period_days,
                period_err_days=ephemeris.period_err_days,
                period_verdict=ephemeris.period_verdict,
                rival_period_days=ephemeris.rival_period_days,
                rival_kind=ephemeris.rival_kind,
                second_period_days=ephemeris.second_period_days,
                epoch_bjd=ephemeris.epoch_bjd,
            )
        )
    return decisions


def _ballots(
    model: Model, measurements: Sequence[Measurement], training_rows: ArrayLike | None
) -> tuple[NDArray[np.int32], Floats32]:
    """The stars' votes and anomaly scores."""
    matrix = model.inputs(measurements)
    votes, anomaly = model.forest.votes(matrix), model.anomaly_scores(measurements)
    rows = model.training_rows(matrix)
    if training_rows is not None:
        given = np.asarray(training_rows, np.int64)
        if given.shape != rows.shape or (given >= len(model.matrix)).any():
            raise InputError(f"training_rows needs one number below {len(model.matrix)} for each star.")
        rows = np.where(given >= 0, given, rows)
    for star in np.flatnonzero(rows >= 0):
        votes[star] = model.votes_without(matrix[star], rows[star])
        if model.is_training_row(matrix[star], rows[star]):
            anomaly[star] = model.training_anomaly[rows[star]]
    return votes, anomaly


def objection(model: Model, measurement: Measurement, code: str) -> str | None:
    """Why the forest's answer means nothing for this star."""
    if TOO_FEW_POINTS in measurement.flags:
        return TOO_FEW_POINTS
    if measurement.system not in model.systems:
        return UNTRAINED_SURVEY
    least_sigma = MIN_VARIABILITY_SIGMA if "CST" in model.classes else MIN_VARIABILITY_SIGMA_UNAIDED
    is_two_orbits = (
        measurement.system.startswith(WISE)
        and _TWO_ORBITS_DAYS[0] < measurement["cycle_days"] < _TWO_ORBITS_DAYS[1]
    )
    varies = measurement.period_verdict != "none" or measurement["variability_sigma"] >= least_sigma
    if is_two_orbits and not measurement["fit_amplitude_mag"] >= ALTERNATION_MAG:
        varies = False
    if code in model.periodic_classes and not varies:
        return NOT_VARIABLE
    if code == "CST":
        return _doubt_of_constancy(measurement)
    return UNPROVEN_ECLIPSE if code == "EA" and _may_be_bad_frames(measurement) else None


def _doubt_of_constancy(measurement: Measurement) -> str | None:
    if (
        measurement["variability_sigma"] > MAX_CONSTANT_SIGMA
        or measurement["gap_step_mag"] > MAX_CONSTANT_STEP_MAG
    ):
        return UNEXPLAINED_VARIATION
    return TOO_NOISY if measurement["detectable_amplitude_mag"] > MAX_HIDDEN_AMPLITUDE_MAG else None


def _may_be_bad_frames(measurement: Measurement) -> bool:
    """WISE's smeared frames dim both bands as eclipses do.

    Only a sparse Algol is likely to lack a period, and only the frames' scores can vouch for its dips.
    """
    is_credible = "sparse" in measurement.flags and "no_frame_scores" not in measurement.flags
    return measurement.system.startswith(WISE) and measurement.period_verdict == "none" and not is_credible
