"""The adopted period: the best of the fitted trials, and a verdict from how far it leads."""

import math
from contextlib import suppress
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from wvsdb.errors import InputError
from wvsdb.science.arrays import Floats
from wvsdb.science.kernels import kernel
from wvsdb.science.lightcurve.curve import UNNAMED_SURVEY, Band, PreparedCurve
from wvsdb.science.lightcurve.noise import scatter_error_mag
from wvsdb.science.periods.checks import checked_band, checked_range, fits_grid_limit, require_grid_limit
from wvsdb.science.periods.eclipses import EPOCH
from wvsdb.science.periods.evidence import Trial, fit_aperiodic
from wvsdb.science.periods.gls import NO_PEAK, PAPER_MAX_PERIOD, PAPER_MIN_PERIOD, search_peak, varies
from wvsdb.science.periods.series import merge_bands, without_placeholders, working_variance
from wvsdb.science.periods.solution import FoldedFit, PeriodSolution
from wvsdb.science.periods.trials import periodic_part, search_trials
from wvsdb.science.periods.verdict import weigh

MIN_PERIOD, MAX_PERIOD = 0.1, 1000.0
MIN_TIMES = 10
MIN_CYCLES = 2.0  # in the span of the data
CURVE_PHASES = np.arange(1024) / 1024


@kernel(fastmath=True)
def _scale_to_band(model: Floats, mag: Floats, variance: Floats) -> tuple[float, float]:
    """The offset and gain that fit a curve to one band, discounting outliers."""
    offset, gain, limit = 0.0, 1.0, 1e200
    for _ in range(4):
        n = x = y = xx = xy = scatter = 0.0
        for i in range(len(mag)):
            weight = 1 / max(variance[i], (mag[i] - offset - gain * model[i]) ** 2 / limit)
            n, x, y = n + weight, x + weight * model[i], y + weight * mag[i]
            xx, xy = xx + weight * model[i] ** 2, xy + weight * model[i] * mag[i]
        # A band that misses the eclipses keeps the common amplitude.
        gain = (xy - x * y / n + 4) / (max(xx - x * x / n, 0.0) + 4)
        offset = (y - gain * x) / n
        for i in range(len(mag)):
            scatter += abs(mag[i] - offset - gain * model[i]) / np.sqrt(variance[i])
        limit = max(3.5 * scatter / len(mag), 1e-15) ** 2
    return offset, gain


def _folded_fits(best: Trial, zero_time: float, bands: list[Band]) -> list[FoldedFit]:
    """The best trial's curve from its deepest minimum (a pulsator's maximum), scaled to each band."""
    period, start = 1 / best.frequency, float(best.parameters[EPOCH]) if best.detached else 0.0
    mag = periodic_part(best, start + period * CURVE_PHASES)
    first = int(mag.argmax() if best.eclipsing else mag.argmin())
    mag, epoch = np.concatenate((mag[first:], mag[:first])), zero_time + start + period * first / len(mag)
    scales = (
        _scale_to_band(periodic_part(best, b.time - zero_time), b.mag, working_variance(b)) for b in bands
    )
    return [FoldedFit(period, epoch, offset + gain * mag) for offset, gain in scales]


def _adopt(bands: list[Band], min_period: float, max_period: float) -> PeriodSolution:
    bands = [without_placeholders(band) for band in bands]
    series, zero_time = merge_bands(bands[0], bands[1] if len(bands) > 1 else None, min_period)
    span_days = 2 * float(series.time[-1])
    if not varies(series.time, series.value, MIN_TIMES) or not fits_grid_limit(span_days, min_period):
        return PeriodSolution()
    limits = max(1 / max_period, MIN_CYCLES / span_days), 1 / min_period
    if limits[0] >= limits[1]:
        return PeriodSolution()
    aperiodic = fit_aperiodic(series)
    if not (trials := search_trials(series, aperiodic, limits)):
        return PeriodSolution(false_alarm_probability=1.0)
    best, solution = weigh(series, aperiodic, trials, limits[0])
    fits = _folded_fits(best, zero_time, bands)
    epoch = math.nan if solution.verdict == "none" else fits[0].epoch
    return replace(solution, epoch=epoch, fit=fits[0], fit2=fits[1] if len(fits) > 1 else None)


def solve_periods(
    curve: PreparedCurve, min_period: float = MIN_PERIOD, max_period: float = MAX_PERIOD
) -> PeriodSolution:
    """`find_period` for a prepared curve. What cannot be searched gets NaN and the verdict "none"."""
    first, second = curve.first, curve.second
    if len(first.time) == 0:
        return PeriodSolution()
    peak = NO_PEAK
    with suppress(InputError):  # past a limit of size
        peak = search_peak(first.time, first.mag, first.err, PAPER_MIN_PERIOD, PAPER_MAX_PERIOD)
    bands = [first, second] if second is not None and len(second.time) else [first]
    solution = _adopt(bands, min_period, max_period) if varies(first.time, first.mag, 2) else PeriodSolution()
    return replace(solution, gls_period=peak.period, gls_power=peak.power)


def _band(time: ArrayLike, mag: ArrayLike, err: ArrayLike | None, suffix: str) -> Band:
    time, mag, err = checked_band(time, mag, err, suffix)
    if (err == 1).all():  # none were given
        err = np.full(len(mag), scatter_error_mag(time, mag))
    return Band(f"mag{suffix}", time, mag, err)


def find_period(
    time: ArrayLike,
    mag: ArrayLike,
    err: ArrayLike | None = None,
    *,
    time2: ArrayLike | None = None,
    mag2: ArrayLike | None = None,
    err2: ArrayLike | None = None,
    min_period: float = MIN_PERIOD,
    max_period: float = MAX_PERIOD,
) -> PeriodSolution:
    """The period to publish (the orbit, for a binary), with its uncertainty, verdict and rival.

    Times are in days, and are used as given. Values are magnitudes: an eclipse makes them larger. A
    second band shares `time` unless it has its own `time2`. Rows with a NaN or masked value are left out.
    """
    if mag2 is None and (time2 is not None or err2 is not None):
        raise InputError("`time2` or `err2` was given without `mag2`. Give the second band's magnitudes too.")
    min_period, max_period = checked_range(min_period, max_period)
    bands = [_band(time, mag, err, "")]
    if mag2 is not None:
        bands.append(_band(time if time2 is None else time2, mag2, err2, "2"))
    if not (bands := [band for band in bands if len(band.time)]):
        return PeriodSolution()
    require_grid_limit(max(b.time[-1] for b in bands) - min(b.time[0] for b in bands), min_period)
    curve = PreparedCurve(UNNAMED_SURVEY, bands[0], bands[1] if len(bands) > 1 else None, ())
    return solve_periods(curve, min_period, max_period)
