"""Statistics of many sources at once. Each source's rows are consecutive and in time order."""

from dataclasses import dataclass

import numpy as np

from wvsdb.science.arrays import Floats, Ints
from wvsdb.science.kernels import kernel

N_LAGS = 7  # whole orbits, from 0
N_DIPS = 4
_ORBIT_DAYS = 0.0652
_VISIT_DAYS = 3.0  # longer visits, near the ecliptic poles, are cut into pieces of this length
_MEDIAN_BITS, _MEDIAN_LIMIT, _MEDIAN_STEP = 21, 100.0, 1e-4


@dataclass(frozen=True, slots=True)
class Sources:
    of_row: Ints  # each row's source, ascending
    sizes: Ints

    def sums(self, values: Floats) -> Floats:
        return np.bincount(self.of_row, values, len(self.sizes)).astype(np.float64, copy=False)

    def medians(self, values: Floats) -> Floats:
        """To 1e-4, of the values that are not NaN; NaN for a source with none. One sort serves all."""
        given = np.isfinite(values)
        source = self.of_row[given]
        counts = np.bincount(source, minlength=len(self.sizes))
        steps = np.rint((values[given].clip(-_MEDIAN_LIMIT, _MEDIAN_LIMIT) + _MEDIAN_LIMIT) / _MEDIAN_STEP)
        ordered = np.append(np.sort((source << _MEDIAN_BITS) + steps.astype(np.int64)), 0)
        middle = ordered[counts.cumsum() - counts + counts // 2] & (2**_MEDIAN_BITS - 1)
        return np.where(counts > 0, middle * _MEDIAN_STEP - _MEDIAN_LIMIT, np.nan)

    def lagged_products(self, mjd: Floats, values: Floats) -> tuple[Floats, Floats]:
        """By source and lag in orbits: the sum of the products of two values, and the number of pairs."""
        totals, counts = np.zeros((2, len(self.sizes), N_LAGS))
        _add_lagged_products(self.of_row, mjd, values, totals, counts)
        return totals, counts

    def visit_peaks(self, mjd: Floats, values: Floats) -> Floats:
        """By source, the `N_DIPS` highest values of different visits in falling order; 0 where there is none."""
        peaks = np.zeros((len(self.sizes), N_DIPS))
        _rank_visit_peaks(self.of_row, mjd, values, peaks)
        return peaks


@kernel()
def _add_lagged_products(source: Ints, mjd: Floats, values: Floats, totals: Floats, counts: Floats) -> None:
    for i in range(len(source)):
        for j in range(i + 1, min(i + 2 * N_LAGS, len(source))):
            lag = int((mjd[j] - mjd[i]) / _ORBIT_DAYS + 0.5)
            if source[j] != source[i] or lag >= N_LAGS:
                break
            totals[source[i], lag] += values[i] * values[j]
            counts[source[i], lag] += 1


@kernel()
def _rank_visit_peaks(source: Ints, mjd: Floats, values: Floats, peaks: Floats) -> None:
    start, peak = 0, 0.0
    for i in range(len(source)):
        if values[i] > peak:
            peak = values[i]
        if i + 1 == len(source) or source[i + 1] != source[i] or mjd[i + 1] - mjd[start] > _VISIT_DAYS:
            for rank in range(N_DIPS):
                if peak > peaks[source[i], rank]:
                    peak, peaks[source[i], rank] = peaks[source[i], rank], peak
            start, peak = i + 1, 0.0
