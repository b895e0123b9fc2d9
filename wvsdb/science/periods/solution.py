"""What a period search returns."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from wvsdb.science.arrays import Floats

Verdict = Literal["secure", "ambiguous", "none"]
Shape = Literal["eclipsing", "pulsating", "none"]
RivalKind = Literal[
    "double",
    "half",
    "orbit alias",
    "six-month alias",
    "daily alias",
    "monthly alias",
    "yearly alias",
    "nearby period",
    "other",
]


@dataclass(frozen=True, slots=True)
class FoldedFit:
    """The fitted curve of one band. Call it on times, or `at_phase` on phases."""

    period: float  # days
    epoch: float  # the time of phase 0
    mag: Floats  # at equal steps of phase, from 0 up to but not including 1

    def phase(self, time: ArrayLike) -> Floats:
        return (np.asarray(time, np.float64) - self.epoch) / self.period % 1.0

    def at_phase(self, phase: ArrayLike) -> Floats:
        position = np.asarray(phase, np.float64) % 1.0 * len(self.mag)
        return np.interp(position, np.arange(len(self.mag) + 1.0), np.append(self.mag, self.mag[0]))

    def __call__(self, time: ArrayLike) -> Floats:
        return self.at_phase(self.phase(time))

    @property
    def amplitude_mag(self) -> float:
        """Peak to peak."""
        return float(np.ptp(self.mag))


@dataclass(frozen=True, slots=True)
class PeriodSolution:
    """The adopted period and how far to trust it. Periods are in days; NaN means no value.

    With the verdict "none", `period`, its error, its epoch and the rivals are NaN, while
    `candidate_period`, `shape` and the fits still describe the best trial.
    """

    period: float = math.nan  # the orbit, for a binary
    period_err: float = math.nan  # one standard deviation, given that no rival is the true period
    verdict: Verdict = "none"
    rival_period: float = math.nan  # only with the verdict "ambiguous"
    rival_kind: RivalKind | None = None
    second_period: float = math.nan  # a pulsator's weaker mode
    fundamental_period: float = math.nan  # whichever of a double-mode star's periods is the fundamental
    epoch: float = math.nan  # of the deepest minimum (a pulsator's maximum), on the input's time axis
    false_alarm_probability: float = math.nan  # that white or red noise folds as well at some period
    gls_period: float = math.nan  # `gls_peak` of the first band, with its default limits
    gls_power: float = math.nan
    shape: Shape = "none"
    candidate_period: float = math.nan  # equals `period` unless the verdict is "none"
    log_likelihood_ratio: float = math.nan  # of the fit against aperiodic noise, less its parameters' cost
    orbit_log_odds: float = math.nan  # of the best orbit against the best pulsation, at any period
    fit: FoldedFit | None = None
    fit2: FoldedFit | None = None  # of the second band
