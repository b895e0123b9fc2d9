"""A curve's two bands as one series, which is what most features look at."""

from dataclasses import dataclass

import numpy as np

from wvsdb.science.arrays import Floats, Ints
from wvsdb.science.lightcurve.curve import Band

MIN_POINTS = 12  # one more than a fifth-order Fourier series has terms
VISIT_GAP_DAYS = 2.0
_MAX_VISIT_DAYS = 5.0  # near the ecliptic poles a visit never ends
_DISAGREEMENT_CHI2 = 6.0


@dataclass(frozen=True, slots=True)
class Pairs:
    """Frames that both bands measured, as rows of each band."""

    first: Ints
    second: Ints


@dataclass(frozen=True, slots=True)
class Sample:
    """Magnitudes from the median at the first band's times, averaged with the second band's if it has any."""

    time: Floats
    mag: Floats
    err: Floats
    weight: Floats  # sums to 1
    visit: Ints  # counts from 0


def quantiles(values: Floats, levels: Floats) -> Floats:
    """`np.quantile`, without the overhead that would be most of a feature's cost."""
    return np.interp(levels * (len(values) - 1), np.arange(len(values)), np.sort(values))


def median(values: Floats) -> float:
    ordered = np.sort(values)
    return float(ordered[len(ordered) // 2] + ordered[(len(ordered) - 1) // 2]) / 2


def correlation(a: Floats, b: Floats) -> float:
    """Of two series that are already centred."""
    return float(a @ b / np.sqrt((a @ a) * (b @ b)))


def pair_frames(first: Band, second: Band | None) -> Pairs | None:
    """None if too few times are shared, as when a survey takes its bands one after the other."""
    if second is None:
        return None
    nearest = np.minimum(np.searchsorted(second.time, first.time), len(second.time) - 1)
    shared = np.flatnonzero(second.time[nearest] == first.time)
    return Pairs(shared, nearest[shared]) if len(shared) >= MIN_POINTS else None


def number_visits(time: Floats) -> Ints:
    starts = np.concatenate(([False], time[1:] - time[:-1] > VISIT_GAP_DAYS))
    began = np.maximum.accumulate(np.where(starts, time, time[0]))
    stretch = (time - began) // _MAX_VISIT_DAYS
    starts[1:] |= stretch[1:] != stretch[:-1]
    return np.cumsum(starts, dtype=np.int64)


def joint_sample(first: Band, second: Band | None, pairs: Pairs | None) -> Sample:
    mag, variance = first.mag - median(first.mag), first.err**2
    if second is not None and pairs is not None:
        own, own_variance = mag[pairs.first], variance[pairs.first]
        gap = second.mag[pairs.second] - own
        gap -= median(gap)
        gap_variance = own_variance + second.err[pairs.second] ** 2
        share = own_variance / gap_variance
        mag[pairs.first] = own + share * gap
        # A cosmic ray shows in one band and an eclipse in both, so only disagreement loses weight.
        doubt = gap**2 / gap_variance
        doubt = np.maximum(doubt / max(_DISAGREEMENT_CHI2, 10 * median(doubt)), 1)
        variance[pairs.first] = own_variance * (1 - share) * doubt**2
    weight = 1 / (variance + 0.25 * median(variance))  # no point may rule on the strength of a tiny error
    return Sample(first.time, mag, np.sqrt(variance), weight / weight.sum(), number_visits(first.time))
