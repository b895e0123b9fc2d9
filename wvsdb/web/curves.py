"""A star's light curve, periodogram and folds, at the catalogue's period or another."""

import math
from dataclasses import dataclass

import numpy as np

from wvsdb.columns import Row
from wvsdb.plots import star_numbers
from wvsdb.plots.star_numbers import PHASE_RANGE, Envelope, Periodogram
from wvsdb.science.lightcurve.curve import Band, PreparedCurve
from wvsdb.science.periods import FoldedFit, PeriodSolution, solve_periods
from wvsdb.science.periods.gls import MIN_TIMES, varies
from wvsdb.web.charts import Axis, Chart

PERIOD_RANGE_DAYS = (0.001, 100_000)
REFINED_SHARE = 0.02
_N_COLUMNS = 900
_MOST_DRAWN = 10_000  # points of a band
_MOST_ERROR_BARS = 1500
_SAME_FOLD_CYCLES = 0.12  # of drift from the first point to the last


@dataclass(frozen=True, slots=True)
class Curves:
    bands: list[str]
    raw: Chart | None
    folds: list[Chart]
    periodograms: list[Chart]  # the whole, and around the peak
    legend: list[tuple[str, str]]  # CSS classes and text
    period_days: float | None  # of the folds
    is_chosen: bool  # by the reader, so it is not the star's own
    rival_days: float | None
    trial_alarm: float | None  # the false-alarm probability, where the period is only the best trial
    has_fit: bool
    one_point_in: int


def draw_curves(
    curve: PreparedCurve, star: Row, period_days: float | None, *, refine: bool = False
) -> Curves:
    """`refine` moves `period_days` to the best period within `REFINED_SHARE` of it."""
    bands = star_numbers.filled_bands(curve)
    solution = solve_periods(curve)
    own_period = star["period_days"] or _or_none(solution.candidate_period)
    period = period_days or own_period
    rival = star["rival_period_days"] if star["period_days"] else _or_none(solution.rival_period)
    step = math.ceil(max((len(band.time) for band in bands), default=1) / _MOST_DRAWN)
    drawn = [Band(band.name, band.time[::step], band.mag[::step], band.err[::step]) for band in bands]

    folds: list[Chart] = []
    fits: list[FoldedFit | None] = [None, None]
    if period and bands:
        if refine:
            period = _or_none(_solve_near(curve, period, REFINED_SHARE).candidate_period) or period
        fits = _fits_at(curve, solution, period, float(np.ptp(bands[0].time)))
        epoch = fits[0].epoch if fits[0] else float(bands[0].time[bands[0].mag.argmax()])
        if star["epoch_bjd"] and period == own_period:
            epoch = star["epoch_bjd"] - curve.zero_jd
        folds = [_fold(band, slot, fits[slot], period, epoch) for slot, band in enumerate(drawn)]

    found = None
    if bands and varies(bands[0].time, bands[0].mag, MIN_TIMES):
        found = star_numbers.marked_periodogram(
            bands[0], solution, period or math.nan, rival or math.nan, _N_COLUMNS
        )
    is_trial = period == own_period and not star["period_days"] and solution.verdict == "none"
    return Curves(
        bands=[band.name for band in bands],
        raw=_raw(drawn, star_numbers.time_label(curve)) if bands else None,
        folds=folds,
        periodograms=_periodograms(found) if found else [],
        legend=[*_mark_styles(found), *_alias_styles(found)] if found else [],
        period_days=period,
        is_chosen=period != own_period,
        rival_days=rival,
        trial_alarm=_or_none(solution.false_alarm_probability) if is_trial else None,
        has_fit=fits[0] is not None,
        one_point_in=step,
    )


def _or_none(value: float) -> float | None:
    return None if math.isnan(value) else float(value)


def _solve_near(curve: PreparedCurve, period: float, share: float) -> PeriodSolution:
    return solve_periods(curve, period * (1 - share), period * (1 + share))


def _fits_at(
    curve: PreparedCurve, best: PeriodSolution, period: float, span_days: float
) -> list[FoldedFit | None]:
    """Each band's fit, if one repeats in step with this period. An alias or a person's period needs a new one."""

    def is_in_step(solution: PeriodSolution) -> bool:
        drifts = (abs(ratio / period - 1 / solution.candidate_period) * span_days for ratio in (1, 2))
        return solution.fit is not None and min(drifts) < _SAME_FOLD_CYCLES

    if not is_in_step(best) and span_days > 2 * period:
        best = _solve_near(curve, period, period / span_days)  # the width of a peak
    return [best.fit, best.fit2] if is_in_step(best) else [None, None]


def _raw(bands: list[Band], time_label: str) -> Chart:
    times, mags = (np.concatenate([getattr(band, name) for band in bands]) for name in ("time", "mag"))
    days, margin = max(0.01 * np.ptp(times), 0.01), max(0.06 * np.ptp(mags), 0.01)
    chart = Chart(
        "Light curve",
        Axis(times.min() - days, times.max() + days, time_label),
        Axis(mags.max() + margin, mags.min() - margin, "mag", 5),
    )
    for slot, band in enumerate(bands):
        chart.dots(f"band{slot}", band.time, band.mag)
    return chart


def _fold(band: Band, slot: int, fit: FoldedFit | None, period: float, epoch: float) -> Chart:
    chart = Chart(
        f"{band.name} folded",
        Axis(*PHASE_RANGE, "phase", 8),
        Axis(*star_numbers.fold_limits(band, fit), f"{band.name} (mag)"),
    )
    phase, mag, err = star_numbers.folded(band, period, epoch)
    if len(band.time) <= _MOST_ERROR_BARS:
        chart.uprights(f"bars band{slot}", phase, mag - err, mag + err)
    chart.dots(f"band{slot}", phase, mag)
    if fit is not None:
        smooth = np.linspace(*PHASE_RANGE, 901)
        chart.line("fit", smooth, fit(epoch + smooth * period))
    return chart


def _mark_styles(found: Periodogram) -> list[tuple[str, str]]:
    return [(f"mark {label.split()[0]}", label) for label in found.marks]


def _alias_styles(found: Periodogram) -> list[tuple[str, str]]:
    return [(f"alias{place}", kind) for place, kind in enumerate(found.aliases)]


def _periodograms(found: Periodogram) -> list[Chart]:
    top = 1.14 * max(float(found.whole[1].max()), 1e-3)

    def draw(title: str, envelope: Envelope, n_ticks: int) -> Chart:
        frequency = envelope[0]
        chart = Chart(
            title, Axis(frequency[0], frequency[-1], "cycles a day", n_ticks), Axis(0, top, "GLS power", 4)
        )
        for style, label in _mark_styles(found):
            chart.uprights(style, found.marks[label], 0, top)
        chart.line("power", *envelope)
        for (style, _), positions in zip(_alias_styles(found), found.aliases.values(), strict=True):
            chart.dots(style, positions, np.full(len(positions), 0.95 * top))
        return chart

    views = (("Periodogram", found.whole, 8), ("Around the peak", found.zoom, 4))
    return [
        draw(title, envelope, n_ticks)
        for title, envelope, n_ticks in views
        if envelope and len(envelope[0]) > 1
    ]
