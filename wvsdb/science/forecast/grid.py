"""Samples averaged into even bins. An empty bin stays NaN: nothing is interpolated."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from wvsdb.science.arrays import Floats, Ints, Mask

MIN_SAMPLES = 200
MAX_SAMPLES = 2_200_000  # four years of Kepler's short cadence
_RUN = 50
_LATE_SHARES = (0.5, 0.2)


@dataclass(frozen=True, slots=True)
class Samples:
    """A series in order of time, with no time twice."""

    time: Floats
    value: Floats
    is_fill: Mask
    is_data: Mask  # neither filled in nor wild

    def first(self, n: int) -> "Samples":
        return Samples(self.time[:n], self.value[:n], self.is_fill[:n], self.is_data[:n])


@dataclass(frozen=True, slots=True)
class Grid:
    bin_days: float
    time: Floats  # of each bin's centre; NaN where it is empty
    value: Floats
    late: Floats  # (bin, 2): how far the means of the bin's last half and fifth lie above its value
    start: Ints  # the number of samples before the bin
    count: Ints

    def bins_before(self, n_samples: int) -> int:
        """How many bins lie wholly among the first `n_samples` samples."""
        return int(np.searchsorted(self.start + self.count, n_samples, "right"))

    def observed(self, start: int, end: int) -> Ints:
        return start + np.flatnonzero(~np.isnan(self.value[start:end]))


def cadence_days(time: Floats) -> float:
    """The usual step. The mean of the steps near the median, since rounded times bias the median."""
    steps = np.diff(time)
    median = np.quantile(steps, 0.5, method="lower")
    return float(steps[np.abs(steps - median) <= 0.25 * median].mean())


def is_dense(time: Floats) -> bool:
    """Whether there are enough distinct, ordered times, mostly in long runs, for a sliding window."""
    if len(time) < MIN_SAMPLES:
        return False
    return bool(np.median(time[_RUN:] - time[:-_RUN]) <= 2.5 * _RUN * cadence_days(time))


def binned(samples: Samples, bin_days: float, cadence: float, max_gap_bins: int) -> Grid:
    """Bin means, which are a boxcar smoothing that reaches no later sample.

    A gap is shortened to `max_gap_bins`, which must be more than any window or horizon spans.
    """
    zero = samples.time[0] - min(cadence, bin_days) / 2
    position = (samples.time - zero) / bin_days
    cell = position.astype(np.int64)
    index = np.cumsum(np.minimum(np.diff(cell, prepend=0), max_gap_bins))
    n_bins = int(index[-1]) + 1

    def mean_of(chosen: Mask) -> Floats:
        counts = np.bincount(index[chosen], minlength=n_bins)
        sums = np.bincount(index[chosen], samples.value[chosen], n_bins)
        return np.where(counts > 0, sums / np.maximum(counts, 1), np.nan)

    value = mean_of(samples.is_data)
    # Fill is recognised from the samples after it, so no part of its bin may start a forecast.
    value[index[samples.is_fill]] = np.nan
    late = np.zeros((n_bins, len(_LATE_SHARES)))
    for column, share in enumerate(_LATE_SHARES):
        is_late = position - cell >= 1 - max(share, cadence / bin_days)
        late[:, column] = np.nan_to_num(mean_of(samples.is_data & is_late) - value)
    time = np.full(n_bins, np.nan)
    time[index] = zero + (cell + 0.5) * bin_days
    count = np.bincount(index, minlength=n_bins)
    return Grid(bin_days, time, value, late, np.cumsum(count) - count, count)


def windows(values: Floats, origins: Ints, n_lags: int, before: float = np.nan) -> Floats:
    """(origin, lag): the origin's own value, then the earlier ones."""
    padded = np.concatenate((np.full(n_lags - 1, before), values))
    return sliding_window_view(padded, n_lags)[:, ::-1][origins]


def futures(values: Floats, origins: Ints, n_steps: int) -> Floats:
    """(origin, step): the values after each origin, NaN past the end."""
    return sliding_window_view(np.concatenate((values[1:], np.full(n_steps, np.nan))), n_steps)[origins]


def running_mean(values: Floats, reach: int) -> Floats:
    """Of the values within `reach` places that are not NaN. It looks ahead, so it is for periods, not forecasts."""
    seen = ~np.isnan(values)
    sums = np.cumsum(np.pad([np.where(seen, values, 0.0), seen], ((0, 0), (reach + 1, reach))), axis=1)
    total, count = sums[:, 2 * reach + 1 :] - sums[:, : len(values)]
    return np.where(count > 0, total / np.maximum(count, 1), np.nan)
