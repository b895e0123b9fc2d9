"""The recovered period of Masci et al. 2014: the highest peak of one band's periodogram."""

import math
from typing import NamedTuple

from numpy.typing import ArrayLike

from wvsdb.science.arrays import Floats
from wvsdb.science.kernels import kernel
from wvsdb.science.periods.checks import checked_band, checked_range, require_grid_limit
from wvsdb.science.periods.scan import Grid, highest_power, make_grid

PAPER_MIN_PERIOD, PAPER_MAX_PERIOD = 0.126, 10.0
MIN_TIMES = 4  # a sinusoid and a mean pass through any three points


class Peak(NamedTuple):
    """The highest power on a grid. Period and power are NaN for a constant or too short a curve."""

    period: float  # days
    power: float  # the share of the weighted variance that the sinusoid explains
    grid: Grid

    @property
    def frequency(self) -> float:
        return 1 / self.period


NO_PEAK = Peak(math.nan, math.nan, Grid(math.nan, math.nan, 0))


@kernel()
def varies(time: Floats, mag: Floats, min_times: int) -> bool:
    """Whether a sorted curve has this many different times, and more than one value."""
    times, changes = 1, 0
    for i in range(1, len(time)):
        times += time[i] != time[i - 1]
        changes += mag[i] != mag[0]
    return times >= min_times and changes > 0


def search_peak(time: Floats, mag: Floats, err: Floats, min_period: float, max_period: float) -> Peak:
    """`gls_peak` for arrays that are already clean and sorted."""
    if not varies(time, mag, MIN_TIMES):
        return NO_PEAK
    elapsed_days = time - time[0]
    span_days = float(elapsed_days[-1])
    require_grid_limit(span_days, min_period)
    grid = make_grid(span_days, min_period, max_period)
    index, power = highest_power(elapsed_days, mag, err, grid)
    return Peak(1 / (grid.first + grid.step * index), power, grid)


def gls_peak(
    time: ArrayLike,
    mag: ArrayLike,
    err: ArrayLike | None = None,
    min_period: float = PAPER_MIN_PERIOD,
    max_period: float = PAPER_MAX_PERIOD,
) -> Peak:
    """The highest peak of the weighted, floating-mean Lomb-Scargle periodogram.

    Times and periods are in days; rows with a NaN or masked value are left out. The result is the
    maximum of astropy's `LombScargle(time, mag, err).autopower(method="slow",
    minimum_frequency=1 / max_period, maximum_frequency=1 / min_period)`. For an eclipsing binary
    that is usually half the orbit: `find_period` gives the period to publish.
    """
    return search_peak(*checked_band(time, mag, err), *checked_range(min_period, max_period))
