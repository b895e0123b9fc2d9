"""The variogram in the finest bins. It places a peak of importance exactly, and tells a period from its multiples."""

import math
from dataclasses import dataclass

import numpy as np

from wvsdb.science.arrays import Floats
from wvsdb.science.forecast.grid import Samples, binned, running_mean
from wvsdb.science.forecast.rednoise import variogram

_MAX_BINS = 1 << 20
_SEARCH = 0.12  # of a lag, to either side
_DEPTH_OVER_NOISE = 100  # a noisier dip is smoothed
_MAX_MULTIPLE = 8
_CLEARLY_BETTER = 0.6


@dataclass(frozen=True, slots=True)
class Dip:
    """A lag at which the curve comes back."""

    lag_days: float
    mismatch: float  # half the mean squared difference there
    mismatch_err: float  # the most that lying between two bins may hide
    depth: float  # below the worst mismatch at a shorter lag

    @property
    def merit(self) -> float:
        """Twice the lag wins only by coming back 7 % further."""
        return float(self.depth / self.lag_days**0.1)


@dataclass(frozen=True, slots=True)
class Mismatch:
    bin_days: float
    values: Floats
    variance: float
    n_bins: int  # that hold data

    @classmethod
    def of(cls, samples: Samples, cadence: float, lag_days: Floats) -> "Mismatch":
        reach_days = 1.4 * lag_days.max(initial=0)
        covered_days = np.minimum(np.diff(samples.time), reach_days).sum()
        bin_days = cadence * math.ceil(covered_days / cadence / _MAX_BINS)
        max_lag = int(reach_days / bin_days) + 4
        value = tamed(binned(samples, bin_days, cadence, max_lag + 1).value)
        return cls(
            bin_days, variogram(value, max_lag), float(np.nanvar(value)), int(np.isfinite(value).sum())
        )

    def autocorrelation(self, lag_days: Floats) -> Floats:
        mismatch = np.interp(lag_days / self.bin_days, np.arange(len(self.values)), self.values)
        return 1 - mismatch / (self.variance or math.nan)

    def dip_near(self, lag_days: float) -> Dip | None:
        lag = lag_days / self.bin_days
        low, high = max(math.floor((1 - _SEARCH) * lag) - 1, 1), math.ceil((1 + _SEARCH) * lag) + 1
        if lag < 2.5 or high >= len(self.values) - 1:
            return None
        values = self._smoothed(lag, high)
        best = low + int(np.nan_to_num(values[low : high + 1], nan=np.inf).argmin())
        before, at, after = values[best - 1 : best + 2].tolist()
        curvature = before + after - 2 * at
        if best in (low, high) or not curvature > 0:
            return None
        shift = (before - after) / (2 * curvature)
        bottom = at - (before - after) * shift / 4
        return Dip(
            (best + shift) * self.bin_days, bottom, curvature / 2, float(np.nanmax(values[:best])) - bottom
        )

    def fundamental(self, dip: Dip) -> Dip:
        """A forest is as content with any multiple of the period, and two halves of a cycle can be much alike."""
        parts = (self.dip_near(dip.lag_days / n) for n in range(2, _MAX_MULTIPLE + 1))
        best = max((dip, *filter(None, parts)), key=lambda each: each.merit)
        double = self.dip_near(2 * best.lag_days)
        if double and max(double.mismatch, 0) < _CLEARLY_BETTER * (best.mismatch - best.mismatch_err):
            return double
        return best

    def _smoothed(self, lag: float, high: int) -> Floats:
        """The values to just past `high`, averaged over as many lags as their noise calls for."""
        values = self.values[: math.ceil(high + _SEARCH * lag) + 2]
        known = values[1:][~np.isnan(values[1:])]
        if len(known) < 8 or not (depth := np.subtract(*np.quantile(known, (0.99, 0.01)))):
            return values
        noise = known[0] / math.sqrt(self.n_bins)  # the shortest lag holds the white noise's variance
        half = int(min((_DEPTH_OVER_NOISE * noise / depth) ** 2 / 2, _SEARCH * lag))
        # Lag 0 is left out, since white noise is absent there.
        return running_mean(np.append(np.nan, values[1:]), half) if half else values


def tamed(value: Floats) -> Floats:
    """With the extremes clipped, so that two flares do not make a period."""
    seen = value[~np.isnan(value)]
    return np.clip(value, *np.quantile(seen, (0.01, 0.99))) if len(seen) else value
