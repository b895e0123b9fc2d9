"""Forecast a sparsely sampled star from its period. Each back-test finds the period afresh from its own past."""

import functools
import itertools
import math
from dataclasses import dataclass, replace

import numpy as np

from wvsdb.cores import on_threads
from wvsdb.errors import InputError
from wvsdb.science.arrays import Floats
from wvsdb.science.forecast.result import Forecast, History, Request, Skill, Track, Trials
from wvsdb.science.forecast.star import MIN_POINTS, Star
from wvsdb.science.lightcurve.curve import Band, PreparedCurve

_N_FOLDS = 5  # the first only seeds the intervals
_YEAR_DAYS = 365.25
_MIN_FOLDS_A_SPAN = 10
_N_DEFAULT_TIMES = 25
_PRIOR_POINTS = 50  # the model's own interval counts for this many past errors
# With no position, light time is unknown: up to 499 s now, and nearly constant in WISE's own data.
_NO_POSITION_ERR_DAYS = 499 / math.sqrt(2) / 86_400


@dataclass(frozen=True, slots=True)
class _Fold:
    knowledge: str
    track: Track
    truth: Floats
    without_trees: Floats
    baselines: dict[str, Floats]


def forecast_fold(curve: PreparedCurve, request: Request, is_barycentric: bool) -> Forecast:
    """The request's times are on the curve's axis, and the curve ends at the origin."""
    band = curve.first
    if len(band.time) < MIN_POINTS:
        raise InputError(
            f"The star has {len(band.time)} usable points to learn from; a forecast needs {MIN_POINTS}."
        )
    given_days = request.given_period_days
    star, folds = Star(curve, given_days), _folds(curve, request.level, given_days)
    solution = star.solution
    after = band.time[-1] if request.after is None else request.after
    events = star.events(after, request.n_events, 0.0 if is_barycentric else _NO_POSITION_ERR_DAYS)
    at = request.at
    if at is None:
        days = request.horizon_days or (_YEAR_DAYS if math.isnan(solution.period) else solution.period)
        event_times = [event.time for event in events if event.time < after + days]
        at = np.union1d(
            after + np.linspace(0, days, _N_DEFAULT_TIMES), event_times
        )  # no eclipse falls between
    factor = _widening(folds, star.knowledge, request.level)
    tracks = [_widened(star.track(slot, at, request.level)[0], factor) for slot in range(len(star.bands))]
    skill, trials = _scored(folds, request.level) if folds else (None, None)
    return Forecast(
        method="fold",
        is_magnitude=True,
        level=request.level,
        period_days=solution.period,
        period_err_days=solution.period_err,
        period_verdict=solution.verdict,
        false_alarm_probability=solution.false_alarm_probability,
        tracks=tuple(tracks),
        events=tuple(events),
        skill=skill,
        history=History(band.time, band.mag, np.ones(len(band.time), bool)),
        trials=trials,
        notes=_given_notes(star, given_days) + _notes(star, len(events) < request.n_events, is_barycentric),
    )


def _until(curve: PreparedCurve, time: float) -> PreparedCurve:
    def cut(band: Band) -> Band:
        n = np.searchsorted(band.time, time, "right")
        return Band(band.name, band.time[:n], band.mag[:n], band.err[:n])

    return replace(curve, first=cut(curve.first), second=curve.second and cut(curve.second))


def _folds(curve: PreparedCurve, level: float, given_days: float | None) -> list[_Fold]:
    """Each of the last years, or tenths of a short curve, as forecast from what came before it."""
    band = curve.first
    fold_days = min(_YEAR_DAYS, np.ptp(band.time) / _MIN_FOLDS_A_SPAN)
    edges = np.searchsorted(band.time, band.time[-1] - fold_days * np.arange(_N_FOLDS, -1, -1), "right")

    def fold(start: int, end: int) -> _Fold:
        star, time = Star(_until(curve, band.time[start - 1]), given_days), band.time[start:end]
        track, without_trees = star.track(0, time, level)
        return _Fold(star.knowledge, track, band.mag[start:end], without_trees, _baselines(star, time))

    spans = itertools.pairwise(edges)
    return on_threads(
        functools.partial(fold, start, end) for start, end in spans if MIN_POINTS <= start < end
    )


def _baselines(star: Star, time: Floats) -> dict[str, Floats]:
    """The last visit's median, the median of all, and the earlier point that is nearest in phase."""
    band, period = star.bands[0], star.solution.period
    repeated = last = np.full(len(time), star.last_visit_mag())
    if not math.isnan(period):
        order = np.argsort(band.time % period)
        place = np.interp(time % period, band.time[order] % period, np.arange(len(order)))
        repeated = band.mag[order[place.round().astype(np.int64)]]
    median = np.full(len(time), np.median(band.mag))
    return {"persistence": last, "repeat-last-period": repeated, "the median": median}


def _widening(folds: list[_Fold], knowledge: str, level: float) -> float:
    """The factor that would have made the intervals hold `level` of the past truth, as far as that tells."""
    folds = [fold for fold in folds if fold.knowledge == knowledge]
    if not folds or knowledge == "range":  # an alias forecasts the visits well, so they cannot test it
        return 1.0
    ratios = []
    for fold in folds:
        track = fold.track
        reach = np.where(fold.truth > track.value, track.upper, track.lower) - track.value
        ratios.append(np.abs(fold.truth - track.value) / np.maximum(np.abs(reach), 1e-9))
    pooled = np.concatenate(ratios)
    return float(np.quantile(pooled, level) ** (len(pooled) / (len(pooled) + _PRIOR_POINTS)))


def _widened(track: Track, factor: float) -> Track:
    lower, upper = (track.value + factor * (end - track.value) for end in (track.lower, track.upper))
    return replace(track, lower=lower, upper=upper)


def _scored(folds: list[_Fold], level: float) -> tuple[Skill, Trials]:
    first = min(1, len(folds) - 1)
    tracks = [
        _widened(folds[i].track, _widening(folds[:i], folds[i].knowledge, level))
        for i in range(first, len(folds))
    ]
    folds = folds[first:]
    track = Track(tracks[0].band, *np.hstack([(t.time, t.value, t.lower, t.upper) for t in tracks]))
    truth = np.concatenate([fold.truth for fold in folds])

    def error(parts: list[Floats]) -> float:
        return float(np.abs(np.concatenate(parts) - truth).mean())

    skill = Skill(
        n_forecasts=len(truth),
        error=error([track.value]),
        baseline_errors={
            name: error([fold.baselines[name] for fold in folds]) for name in folds[0].baselines
        },
        error_without_trees=error([fold.without_trees for fold in folds]),
        coverage=float(np.mean((track.lower <= truth) & (truth <= track.upper))),
    )
    return skill, Trials("from the data before it", track, truth)


def _given_notes(star: Star, given_days: float | None) -> tuple[str, ...]:
    if given_days is None:
        return ()
    note = f"A person set the period to {given_days:.8g} d, so only that was tried, in the back-test too."
    if abs(math.log2(star.solution.period / given_days)) > 0.5:
        note += (
            f" The data fold only at {star.solution.period:.8g} d. The times hold either way, but primary and "
            "secondary eclipses, or a binary and a pulsator, cannot be told apart."
        )
    return (note,)


def _notes(star: Star, lacks_events: bool, is_barycentric: bool) -> tuple[str, ...]:
    solution = star.solution
    if solution.verdict == "none":
        return ("No period was found, so only the mean magnitude is forecast, and no eclipse or maximum.",)
    if star.is_aliased:
        return (
            "An alias of the period fits as well, so the phase between visits is unknown: the intervals span "
            "the whole cycle, and no eclipse or maximum is forecast.",
        )
    notes = {
        f"The period may be {solution.rival_period:.6g} d instead. The times hold either way, but primary and "
        "secondary eclipses, or a binary and a pulsator, cannot be told apart.": solution.verdict
        == "ambiguous",
        "Events whose timing error passes a fifth of the period are left out.": lacks_events,
        "The star has no position, so times are not corrected for light travel: 6 minutes are added to "
        "the timing errors.": not is_barycentric,
    }
    return tuple(note for note, applies in notes.items() if applies)
