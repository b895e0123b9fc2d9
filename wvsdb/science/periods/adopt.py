"""The adopted period."""

import math

import numpy as np
from numpy.typing import ArrayLike

from wvsdb.science.lightcurve.curve import UNNAMED_SURVEY, Band, PreparedCurve
from wvsdb.science.periods.checks import checked_band, checked_range, fits_grid_limit
from wvsdb.science.periods.gls import PAPER_MAX_PERIOD, PAPER_MIN_PERIOD, search_peak, varies
from wvsdb.science.periods.solution import FoldedFit, PeriodSolution


def _fourier(band: Band, period: float, epoch: float) -> tuple[FoldedFit, float]:
    def design(phase: np.ndarray) -> np.ndarray:
        angle = 2 * np.pi * np.outer(phase, np.arange(7))
        return np.hstack([np.cos(angle), np.sin(angle[:, 1:])])

    matrix = design((band.time - epoch) / period) / band.err[:, None]
    value = (band.mag - band.mag.mean()) / band.err
    terms = np.linalg.solve(matrix.T @ matrix + 100 * np.eye(13), matrix.T @ value)
    curve = band.mag.mean() + design(np.arange(512) / 512) @ terms
    return FoldedFit(period, epoch, curve), float(np.sum((value - matrix @ terms) ** 2))


def solve_periods(
    curve: PreparedCurve, min_period: float = 0.1, max_period: float = 1000.0
) -> PeriodSolution:
    """`find_period` for a prepared curve."""
    band = curve.first
    if not varies(band.time, band.mag, 10) or not fits_grid_limit(float(np.ptp(band.time)), min_period):
        return PeriodSolution()
    paper = search_peak(band.time, band.mag, band.err, PAPER_MIN_PERIOD, PAPER_MAX_PERIOD)
    peak = search_peak(band.time, band.mag, band.err, min_period, max_period)
    middle = float(band.time.mean())
    single, _ = _fourier(band, peak.period, middle)
    eclipsing = bool(np.mean(single.mag > (single.mag.max() + single.mag.min()) / 2) < 0.44)
    period = peak.period * (2 if eclipsing else 1)
    fit, _ = _fourier(band, period, middle)
    epoch = middle + period * float(np.argmax(fit.mag if eclipsing else -fit.mag)) / len(fit.mag)
    ratio = -len(band.time) / 2 * math.log(max(1 - peak.power, 1e-12))
    alarm = min(1.0, peak.grid.size * math.exp(-ratio))
    found = alarm < 1e-3
    return PeriodSolution(
        period=period if found else math.nan,
        verdict="ambiguous" if found else "none",
        rival_period=period * (0.5 if eclipsing else 2) if found else math.nan,
        rival_kind=("half" if eclipsing else "double") if found else None,
        epoch=epoch if found else math.nan,
        false_alarm_probability=alarm,
        gls_period=paper.period,
        gls_power=paper.power,
        shape="eclipsing" if eclipsing else "pulsating",
        candidate_period=period,
        log_likelihood_ratio=ratio,
        fit=_fourier(band, period, epoch)[0],
        fit2=_fourier(curve.second, period, epoch)[0] if curve.second and len(curve.second.time) else None,
    )


def find_period(
    time: ArrayLike,
    mag: ArrayLike,
    err: ArrayLike | None = None,
    *,
    time2: ArrayLike | None = None,
    mag2: ArrayLike | None = None,
    err2: ArrayLike | None = None,
    min_period: float = 0.1,
    max_period: float = 1000.0,
) -> PeriodSolution:
    """The period to publish, with its verdict."""
    first = Band("1", *checked_band(time, mag, err))
    second = None if mag2 is None else Band("2", *checked_band(time if time2 is None else time2, mag2, err2))
    curve = PreparedCurve(UNNAMED_SURVEY, first, second, ())
    return solve_periods(curve, *checked_range(min_period, max_period))
