"""The numbers in a star's figure. The web page draws them too, so nothing here imports matplotlib."""

from dataclasses import dataclass

import numpy as np

from wvsdb.science.arrays import Floats, Floats32
from wvsdb.science.lightcurve.curve import Band, PreparedCurve
from wvsdb.science.periods import FoldedFit, PeriodSolution
from wvsdb.science.periods.adopt import MAX_PERIOD, MIN_PERIOD
from wvsdb.science.periods.aliases import alias_frequencies
from wvsdb.science.periods.checks import fits_grid_limit
from wvsdb.science.periods.scan import make_grid, periodogram
from wvsdb.science.periods.series import has_wise_cadence
from wvsdb.science.periods.solution import RivalKind

ZOOM_PER_DAY = 0.02  # on each side of the peak: three six-month aliases
PHASE_RANGE = (-0.25, 1.25)

Envelope = tuple[Floats, Floats32]  # frequencies in cycles a day, and powers


@dataclass(frozen=True, slots=True)
class Periodogram:
    whole: Envelope
    zoom: Envelope | None  # around the peak, if the grid reaches it
    marks: dict[str, float]  # frequencies of those of "period", "half of it" and "rival" that apply
    aliases: dict[RivalKind, list[float]]  # of the peak


def filled_bands(curve: PreparedCurve) -> list[Band]:
    return [band for band in (curve.first, curve.second) if band is not None and len(band.time)]


def time_label(curve: PreparedCurve) -> str:
    as_given = "relative_time" in curve.flags or "no_position" in curve.flags
    return "time as given (d)" if as_given else "BJD - 2400000.5"


def marked_periodogram(
    band: Band, solution: PeriodSolution, period: float, rival_period: float, n_columns: int
) -> Periodogram | None:
    """The periodogram of a band that varies; None if its span of time is too short or too long."""
    time = band.time - band.time[0]
    # A binary varies twice in an orbit, so its peak and that peak's aliases are at twice its frequency.
    waves = 2 if solution.shape == "eclipsing" else 1
    peak = waves / solution.candidate_period
    shortest = min(MIN_PERIOD, 0.9 / peak) if peak > 0 else MIN_PERIOD
    if not fits_grid_limit(float(time[-1]), shortest) or time[-1] < MIN_PERIOD:
        return None
    grid = make_grid(float(time[-1]), shortest, MAX_PERIOD)
    frequency, power = grid.frequency, periodogram(time, band.mag, band.err, grid)
    peak = peak if peak > 0 else float(frequency[power.argmax()])
    near = np.abs(frequency - peak) < max(ZOOM_PER_DAY, 20 * grid.step)
    marks = {
        "period": 1 / period,
        "half of it": 2 / period * (peak * period > 1.5),
        "rival": 1 / rival_period,
    }
    return Periodogram(
        _envelope(frequency, power, n_columns),
        _envelope(frequency[near], power[near], n_columns) if near.any() else None,
        {label: position for label, position in marks.items() if position > 0},
        alias_frequencies(peak, has_wise_cadence(time)),
    )


def _envelope(frequency: Floats, power: Floats32, n_columns: int) -> Envelope:
    """The highest power in each column, so that no peak is lost in drawing."""
    starts = np.arange(0, len(power), -(-len(power) // n_columns))
    return frequency[starts], np.maximum.reduceat(power, starts)


def folded(band: Band, period: float, epoch: float) -> tuple[Floats, Floats, Floats]:
    """Phases, magnitudes and errors, repeated to fill `PHASE_RANGE`."""
    phase = ((band.time - epoch) / period - PHASE_RANGE[0]) % 1 + PHASE_RANGE[0]
    again = phase + 1 <= PHASE_RANGE[1]
    return (
        np.append(phase, phase[again] + 1),
        np.append(band.mag, band.mag[again]),
        np.append(band.err, band.err[again]),
    )


def fold_limits(band: Band, fit: FoldedFit | None) -> tuple[float, float]:
    """The faint and the bright end of a fold. A single wild frame would otherwise flatten the curve."""
    low, high = np.quantile(band.mag, [0.01, 0.99], method="nearest")
    if fit is not None:
        low, high = min(low, fit.mag.min()), max(high, fit.mag.max())
    margin = 0.1 * (high - low) + float(np.median(band.err))
    return float(high + margin), float(low - margin)
