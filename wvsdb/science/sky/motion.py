"""Rejoin a star of high proper motion, which grouping by position leaves as pieces along its track."""

from dataclasses import dataclass

import numpy as np

from wvsdb.science.arrays import Floats, Ints, Mask
from wvsdb.science.sky.geometry import close_matches, close_pairs, squared_length

MAX_SPEED_ARCSEC_PER_YEAR = 12.0  # Barnard's Star moves 10.4
MAX_STEP_ARCSEC = 120.0  # between the middles of two pieces of the fastest track
BLIND_STEP_ARCSEC = 8.0  # any two visits fit a line, so they are joined only this close
PARALLAX_ARCSEC = 0.8  # allowed about the line, beyond a piece's own scatter
MAX_MAG_STEP = 1.0
MIN_ROWS = 3
MIN_DRIFT_ROWS = 10  # in a crowded field, fewer chance detections often line up
_VISIT_YEARS = 0.1
_MOTION_SIGMA = 5.0


@dataclass(frozen=True, slots=True)
class _Pieces:
    """Each source's means, and its sums of products of time (t) and position (x) about them."""

    size: Ints
    year: Floats
    centre: Floats
    mag: Floats
    tt: Floats
    tx: Floats
    xx: Floats


def group_means(group: Ints, points: Floats, sizes: Ints) -> Floats:
    """The mean point of each group."""
    return np.stack([np.bincount(group, points[:, axis]) / sizes for axis in range(3)], axis=1)


def link_moving_sources(source: Ints, points: Floats, mjd: Floats, mag: Floats, frames: Ints) -> Ints:
    """Source numbers after joining those that lie on one straight track and share no frames."""
    while source.max() > 0:
        pieces = _measure(source, points, mjd / 365.25, mag)
        first, second = _pairs_to_try(pieces)
        on_track = _on_one_track(pieces, first, second)
        first, second = first[on_track], second[on_track]
        if len(first) == 0:
            break

        ordered_frames, ends = frames[source.argsort()], pieces.size.cumsum()
        joined = np.arange(len(pieces.size))
        busy: set[int] = set()
        for pair in squared_length(pieces.centre[first] - pieces.centre[second]).argsort(kind="stable"):
            one, other = first[pair], second[pair]
            own, others = (ordered_frames[ends[i] - pieces.size[i] : ends[i]] for i in (one, other))
            if busy.isdisjoint((one, other)) and set(own.tolist()).isdisjoint(others.tolist()):
                joined[other] = one
                busy.update((one, other))
        if not busy:
            break
        source = np.unique(joined, return_inverse=True)[1][source]
    return source


def _measure(source: Ints, points: Floats, year: Floats, mag: Floats) -> _Pieces:
    size = np.bincount(source)
    mean_year, centre = np.bincount(source, year) / size, group_means(source, points, size)
    elapsed, offset = year - mean_year[source], points - centre.take(source, 0)
    measured = np.isfinite(mag)
    mean_mag = np.bincount(source, np.where(measured, mag, 0)) / np.maximum(np.bincount(source, measured), 1)
    return _Pieces(
        size,
        mean_year,
        centre,
        mean_mag,
        tt=np.bincount(source, elapsed**2).astype(np.float64),
        tx=group_means(source, offset * elapsed[:, None], np.ones_like(size)),
        xx=np.bincount(source, squared_length(offset)).astype(np.float64),
    )


def _pairs_to_try(pieces: _Pieces) -> tuple[Ints, Ints]:
    """Close pairs, and wide ones in which a piece drifts enough for `_on_one_track` to see its motion."""
    usable = np.flatnonzero(pieces.size >= MIN_ROWS)
    size, tt, centre = pieces.size[usable], pieces.tt[usable], pieces.centre[usable]
    explained = squared_length(pieces.tx[usable]) / (tt + 1e-12)
    drifts = (tt > size * _VISIT_YEARS**2) & (
        4 * explained > _MOTION_SIGMA**2 * (pieces.xx[usable] - explained) / size
    )
    drifts &= size >= MIN_DRIFT_ROWS
    drifting = np.flatnonzero(drifts)
    mover, other = close_matches(centre[drifting], centre, MAX_STEP_ARCSEC)
    mover = drifting[mover]
    once = ~drifts[other] | (mover < other)
    near, far = close_pairs(centre, BLIND_STEP_ARCSEC)
    still = ~(drifts[near] | drifts[far])
    one, two = np.append(mover[once], near[still]), np.append(other[once], far[still])
    return usable[np.minimum(one, two)], usable[np.maximum(one, two)]


def _on_one_track(pieces: _Pieces, first: Ints, second: Ints) -> Mask:
    """Whether one line through both pieces fits each about as well as its own line does."""
    total = pieces.size[first] + pieces.size[second]
    weight = pieces.size[first] * pieces.size[second] / total
    years, step = pieces.year[second] - pieces.year[first], pieces.centre[second] - pieces.centre[first]
    tt = pieces.tt[first] + pieces.tt[second] + weight * years**2 + 1e-12
    velocity = (pieces.tx[first] + pieces.tx[second] + (weight * years)[:, None] * step) / tt[:, None]
    speed_squared = squared_length(velocity)
    miss_squared = squared_length(step - velocity * years[:, None])

    fits: Mask = speed_squared <= MAX_SPEED_ARCSEC_PER_YEAR**2
    fits &= np.abs(pieces.mag[first] - pieces.mag[second]) <= MAX_MAG_STEP
    shows_motion = squared_length(step) <= BLIND_STEP_ARCSEC**2
    for piece in (first, second):
        size, own_tt, own_tx, own_xx = (
            pieces.size[piece],
            pieces.tt[piece],
            pieces.tx[piece],
            pieces.xx[piece],
        )
        own = (own_xx - squared_length(own_tx) / (own_tt + 1e-12)) / size
        joint = (own_xx - 2 * (velocity * own_tx).sum(axis=1) + speed_squared * own_tt) / size
        joint += miss_squared * (1 - size / total) ** 2
        fits &= joint <= 1.3 * own + PARALLAX_ARCSEC**2
        # The piece's own motion must be the track's: to within half, and well above its noise.
        drift = own_tx / (own_tt[:, None] + 1e-12)
        agrees = squared_length(drift - velocity) < speed_squared / 4
        shows_motion |= (
            agrees & (own_tt > size * _VISIT_YEARS**2) & (speed_squared * own_tt > _MOTION_SIGMA**2 * own)
        )
    return fits & shows_motion
