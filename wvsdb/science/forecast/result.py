"""What is asked of a forecast, and what it returns. NaN means no value."""

import math
from dataclasses import dataclass, field
from typing import Literal, get_args

import numpy as np

from wvsdb.errors import InputError
from wvsdb.science.arrays import Floats, Mask
from wvsdb.science.forecast.clock import Clock
from wvsdb.science.forecast.periodogram import Periodogram

Method = Literal["auto", "window", "published", "fold"]
EventKind = Literal["primary eclipse", "secondary eclipse", "maximum", "minimum"]  # of light
MAX_TIMES = 100_000
MAX_EVENTS = 10_000


@dataclass(frozen=True, slots=True)
class Request:
    """Times are UTC MJDs for a star's magnitudes, and on the input's own axis for a series of fluxes."""

    method: Method = "auto"
    at: Floats | None = None  # the times to forecast
    origin: float | None = None  # nothing later is used
    horizon_days: float | None = None
    bin_days: float | None = None
    window_days: float | None = None
    level: float = 0.9  # of the intervals
    after: float | None = None  # when the events, and the default times of a fold, begin
    n_events: int = 10
    given_period_days: float | None = None  # a person's, which a fold prefers to the photometry's own

    def __post_init__(self) -> None:
        if self.method not in get_args(Method):
            raise InputError(f"The method is {self.method!r}. Choose from {', '.join(get_args(Method))}.")
        for name in ("horizon", "bin", "window"):
            if (days := getattr(self, f"{name}_days")) is not None and not 1e-6 <= days <= 1e5:
                raise InputError(f"The {name} is {days:g} d. Give between 0.000001 and 100,000 days.")
        for name in ("origin", "after"):
            if (time := getattr(self, name)) is not None and not math.isfinite(time):
                raise InputError(f"`{name}` is {time}. Give a time.")
        if not 0.5 <= self.level <= 0.99:
            raise InputError(f"The level is {self.level:g}. Give a share between 0.5 and 0.99.")
        if not 0 <= self.n_events <= MAX_EVENTS:
            raise InputError(f"{self.n_events:,} events were asked for. Ask for 0 to {MAX_EVENTS:,}.")
        if self.at is not None:
            if self.at.ndim != 1 or not 0 < len(self.at) <= MAX_TIMES:
                raise InputError(f"Give the times to forecast as a plain list of 1 to {MAX_TIMES:,}.")
            if not (is_finite := np.isfinite(self.at)).all():
                raise InputError(f"Time {is_finite.argmin() + 1} to forecast is not a number. Leave it out.")


@dataclass(frozen=True, slots=True)
class Track:
    """Forecasts of one band, with their intervals."""

    band: str | None
    time: Floats  # on the axis of `Forecast.history`
    value: Floats
    lower: Floats
    upper: Floats


@dataclass(frozen=True, slots=True)
class Event:
    kind: EventKind
    time: float
    time_err_days: float  # one standard deviation
    mag: float  # in the first band


@dataclass(frozen=True, slots=True)
class Skill:
    """Mean absolute errors of forecasts that were made from earlier data alone."""

    n_forecasts: int
    error: float
    baseline_errors: dict[str, float]
    error_without_trees: float  # of the autoregression or periodic fit that the forest corrects
    coverage: float  # the share of the truth inside the intervals
    first_step_errors: dict[str, float] = field(default_factory=dict)  # the forest's and the baselines'

    @property
    def best_baseline(self) -> str:
        return min(self.baseline_errors, key=self.baseline_errors.__getitem__)

    @property
    def beats_baselines(self) -> bool:
        return self.error < self.baseline_errors[self.best_baseline]

    @property
    def statement(self) -> str:
        unbeaten = [name for name, error in self.baseline_errors.items() if not self.error < error]
        outcome = f"does NOT beat {' or '.join(unbeaten)}" if unbeaten else "beats every baseline"
        errors = ", ".join(f"{name} {error:.4g}" for name, error in self.baseline_errors.items())
        return (
            f"In {self.n_forecasts:,} back-tested forecasts the forest {outcome}: its mean error is "
            f"{self.error:.4g} ({errors}). Its intervals held {self.coverage:.0%} of the truth."
        )


@dataclass(frozen=True, slots=True)
class History:
    """The measurements up to the origin, of the first band."""

    time: Floats
    value: Floats
    is_data: Mask


@dataclass(frozen=True, slots=True)
class Trials:
    """Back-tested forecasts of one reach, for plotting."""

    description: str
    track: Track
    truth: Floats
    errors_by_step: dict[str, Floats] = field(default_factory=dict)


@dataclass(frozen=True, slots=True, repr=False)
class Forecast:
    method: Method
    level: float
    period_days: float
    false_alarm_probability: float  # against red noise
    tracks: tuple[Track, ...]
    skill: Skill | None  # None if the data are too few for a back-test
    history: History
    trials: Trials | None
    notes: tuple[str, ...] = ()
    name: str = ""
    is_magnitude: bool = False
    clock: Clock = field(default_factory=Clock)
    # Of a sliding window.
    bin_days: float = math.nan
    window_days: float = math.nan
    horizon_days: float = math.nan
    periodogram: Periodogram | None = None
    lag_importance: dict[str, Floats] | None = None  # of the published forest, from a lag of one bin
    # Of a fold.
    period_err_days: float = math.nan
    period_verdict: str = "none"
    events: tuple[Event, ...] = ()

    @property
    def statement(self) -> str:
        """The back-tested skill, in words."""
        return self.skill.statement if self.skill else "The data are too few for a back-test: skill unknown."

    def __repr__(self) -> str:
        return f"Forecast(name={self.name!r}, method={self.method!r}, period_days={self.period_days})"
