"""From a prepared curve to its `Measurement`."""

import math

import numpy as np

from wvsdb.science.arrays import Ints
from wvsdb.science.features.fold import fit_features, fold_features
from wvsdb.science.features.paper import paper_features
from wvsdb.science.features.registry import FEATURE_INDEX, FEATURES, Measurement
from wvsdb.science.features.sample import (
    MIN_POINTS,
    Pairs,
    joint_sample,
    median,
    number_visits,
    pair_frames,
    quantiles,
)
from wvsdb.science.features.scatter import scatter_features
from wvsdb.science.features.visits import visit_features
from wvsdb.science.lightcurve.barycentre import JD_MINUS_MJD
from wvsdb.science.lightcurve.curve import WISE, Band, PreparedCurve
from wvsdb.science.lightcurve.saturation import correction_error_mag
from wvsdb.science.periods import solve_periods
from wvsdb.science.periods.solution import FoldedFit, PeriodSolution

SPARSE_POINTS = 40
_SECURITY = {"none": 0, "ambiguous": 1, "secure": 2}
_FULL_VISIT_POINTS = 5
_DETECTION_SIGMA = 10.0
_MIN_FAP = 1e-300
_EXTREMES = np.array([0.01, 0.99])
_EXTREMES_SIGMA = 4.65  # the distance between those quantiles of Gaussian noise


def measure(curve: PreparedCurve, solution: PeriodSolution | None = None) -> Measurement:
    """Every feature of a star. Pass its `solution` if the period search has already been run."""
    first = curve.first
    second = curve.second if curve.second is not None and len(curve.second.time) >= MIN_POINTS else None
    flags = list(curve.flags)
    # A ratio that a flat or gappy curve leaves undefined comes out as NaN, which is the right answer.
    with np.errstate(all="ignore"):
        if len(first.time) < MIN_POINTS:
            solution, features = PeriodSolution(), {}
            flags.append("too_few_points")
        else:
            solution = solution or solve_periods(curve)
            pairs = pair_frames(first, second)
            features = _period_features(solution) | _curve_features(first, second, pairs, solution)
            flags += ["one_band"] * (pairs is None) + ["sparse"] * (len(first.time) < SPARSE_POINTS)
        features |= _brightness(curve, solution)
    if "relative_time" in flags:  # the epochs stay on the file's own time axis
        features |= {name: value - JD_MINUS_MJD for name, value in features.items() if name.endswith("_bjd")}
    values = np.full(len(FEATURES), np.nan)
    values[[FEATURE_INDEX[name] for name in features]] = list(features.values())
    values[np.isinf(values)] = np.nan
    bands = "+".join(sorted(band.name for band in (first, second) if band is not None))
    return Measurement(
        values, tuple(dict.fromkeys(flags)), f"{curve.survey} {bands}", solution.verdict, solution.rival_kind
    )


def _period_features(solution: PeriodSolution) -> dict[str, float]:
    periods = sorted((solution.candidate_period, solution.second_period))
    return {
        "period_days": solution.candidate_period,
        "period_err_days": solution.period_err,
        "rival_period_days": solution.rival_period,
        "second_period_days": solution.second_period,
        "epoch_bjd": solution.epoch + JD_MINUS_MJD,
        "period_log_fap": np.log10(np.maximum(solution.false_alarm_probability, _MIN_FAP)),
        "period_security": _SECURITY[solution.verdict],
        "eclipse_fit": solution.shape == "eclipsing",
        "orbit_log_odds": solution.orbit_log_odds,
        "mode_ratio": 1.0 if math.isnan(solution.second_period) else periods[0] / periods[1],
        "gls_power": solution.gls_power,
    }


def _curve_features(
    first: Band, second: Band | None, pairs: Pairs | None, solution: PeriodSolution
) -> dict[str, float]:
    sample = joint_sample(first, second, pairs)
    features = paper_features(first, second, pairs, solution.gls_period)
    features |= scatter_features(first, second, pairs, sample) | visit_features(first, second, pairs, sample)
    if solution.fit is not None and solution.fit.amplitude_mag > 0:
        features |= fit_features(solution.fit, solution.shape == "eclipsing")
        features |= fold_features(sample, solution.fit, features["cycle_days"])
    if solution.fit is not None and solution.verdict != "none":
        features["amplitude_mag"] = solution.fit.amplitude_mag
    else:
        features["amplitude_mag"] = _aperiodic_amplitude_mag(first, sample.visit)
    features["detectable_amplitude_mag"] = _DETECTION_SIGMA * math.sqrt(8 / np.sum(sample.err**-2))
    if second is not None:
        colour_mag = median(first.mag) - median(second.mag)
        if pairs is not None:  # frame by frame, which holds even when the fainter band misses the minima
            colour_mag = median(first.mag[pairs.first] - second.mag[pairs.second])
        features["colour_mag"] = colour_mag if first.name < second.name else -colour_mag
    return features


def _aperiodic_amplitude_mag(band: Band, visit: Ints) -> float:
    """The spread of the points or, where noise hides that, of the visits' means; less what noise would give."""
    n_points = np.bincount(visit)
    is_full = n_points >= _FULL_VISIT_POINTS
    err_mag = median(band.err)
    brightest, faintest = quantiles(band.mag, _EXTREMES)
    squares = [0.0, (faintest - brightest) ** 2 - (_EXTREMES_SIGMA * err_mag) ** 2]
    if is_full.any():
        means_mag = (np.bincount(visit, band.mag) / n_points)[is_full]
        squares.append(np.ptp(means_mag) ** 2 - (_EXTREMES_SIGMA * err_mag) ** 2 / n_points[is_full].mean())
    return math.sqrt(max(squares))


def _brightness(curve: PreparedCurve, solution: PeriodSolution) -> dict[str, float]:
    features: dict[str, float] = {"n_epochs": len(curve.first.time)}
    for band, fit in ((curve.first, solution.fit), (curve.second, solution.fit2)):
        if band is None or len(band.time) == 0:
            continue
        mean_mag, err_mag = _intensity_mean(band, None if solution.verdict == "none" else fit)
        features.setdefault("mean_mag", mean_mag)
        if curve.survey == WISE:
            name = band.name.lower()
            features[f"{name}_mag"] = mean_mag
            features[f"{name}_err_mag"] = math.hypot(
                err_mag, correction_error_mag(mean_mag, int(name == "w2"))
            )
    return features


def _intensity_mean(band: Band, fit: FoldedFit | None) -> tuple[float, float]:
    """The mean of the fit if there is one, else of the points, and its standard error."""
    middle_mag, n = median(band.mag), len(band.mag)
    flux = np.exp(-0.4 * math.log(10) * ((band.mag if fit is None else fit.mag) - middle_mag))
    mean_mag = middle_mag - 2.5 * float(np.log10(flux.mean()))
    residual = band.mag - (band.mag.mean() if fit is None else fit(band.time))
    # Points of one visit share their calibration and the star's slow changes, so visits are the unit.
    by_visit = np.bincount(number_visits(band.time), residual)
    between_visits = by_visit @ by_visit * len(by_visit) / max(len(by_visit) - 1, 1)
    return mean_mag, math.sqrt(max(between_visits, residual @ residual, band.err @ band.err)) / n
