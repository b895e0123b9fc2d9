"""Turn single-exposure detections into sources, whatever their order.

Position alone cannot tell a faint star's scatter from a close neighbour, but frames can: one star is
detected once in a frame. Detections are first gathered into small clumps. Largest first, a clump then
joins a source nearby, unless it shares frames with that source or stands clear of it.
"""

from collections.abc import Iterator

import numpy as np

from wvsdb.science.arrays import Floats, Ints
from wvsdb.science.sky.geometry import ARCSEC_PER_RAD, squared_length, vectors_arcsec
from wvsdb.science.sky.motion import link_moving_sources

ONE_STAR_ARCSEC = 1.5  # detections this near their middle, in different frames, are surely one star
RIVAL_ARCSEC = 16.0  # twice the farthest that a source reaches
SAME_DETECTION_ARCSEC = 1.0  # closer rows of one frame are copies, as where AllWISE tiles overlap
_MAX_RIVALS = 200  # bounds the work on a table whose rows all have one time
_N_ZONES = int(90 * 3600 / RIVAL_ARCSEC) + 2
_N_PLACES = int(2 * ARCSEC_PER_RAD / RIVAL_ARCSEC) + 2


def group_detections(ra_deg: Floats, dec_deg: Floats, mjd: Floats, mag: Floats, table: Ints) -> Ints:
    """A source number, from 0, for each detection. Positions and times are finite; `mag` may be NaN.

    `table` (0 to 3) tells apart catalogues that may each have measured a star in the same frame.
    """
    if len(mjd) == 0:
        return np.zeros(0, np.int64)
    points = vectors_arcsec(ra_deg, dec_deg)
    frames = (np.rint(mjd * 86_400) - np.rint(mjd.min() * 86_400)).astype(np.int64) * 4 + table
    rivals = _rivals(points, dec_deg, frames)
    source = np.zeros(len(points), np.int64)
    if len(rivals[0]) == 0 and _is_compact(points):
        return source

    from wvsdb.science.sky.clumps import assign_sources  # loads numba, which most small files can do without

    source = assign_sources(points, rivals)
    while len(left := np.flatnonzero(source < 0)):
        again = assign_sources(points[left], _rivals(points[left], dec_deg[left], frames[left]))
        source[left] = np.where(again < 0, -1, again + source.max() + 1)
    return link_moving_sources(source, points, mjd, mag, frames)


def _is_compact(points: Floats) -> bool:
    return bool(squared_length(points - points.mean(axis=0)).max() <= ONE_STAR_ARCSEC**2)


def _rivals(points: Floats, dec_deg: Floats, frames: Ints) -> tuple[Ints, Ints]:
    """Pairs of distinct detections in one frame that are close enough to compete for a source.

    Each frame is cut into zones of declination, twice over with their edges staggered, so that one zone holds
    any such pair. A sweep along each zone then meets only near neighbours, however crowded the field.
    """
    strip = ((dec_deg + 90) * (3600 / RIVAL_ARCSEC)).astype(np.int64)
    along = points[:, np.argmax([np.ptp(points[:, axis]) for axis in (0, 1)])]
    place = ((along + ARCSEC_PER_RAD) / RIVAL_ARCSEC).astype(np.int64)
    firsts, seconds = [strip[:0]], [strip[:0]]
    for stagger in (0, 1):
        keys = (frames * _N_ZONES + (strip + stagger) // 2) * _N_PLACES + place
        for first, second in _adjacent(keys):
            squares = squared_length(points.take(first, 0) - points.take(second, 0))
            compete = (squares > SAME_DETECTION_ARCSEC**2) & (squares <= RIVAL_ARCSEC**2)
            if stagger:
                compete &= strip[first] != strip[second]  # the others were met the first time
            firsts.append(first[compete])
            seconds.append(second[compete])
    return np.concatenate(firsts), np.concatenate(seconds)


def _adjacent(keys: Ints) -> Iterator[tuple[Ints, Ints]]:
    """Indices of the pairs whose keys differ by one at most."""
    order = keys.argsort()
    keys = keys[order]
    active = np.flatnonzero(np.diff(keys) <= 1)
    for lag in range(1, _MAX_RIVALS):
        active = active[active + lag < len(keys)]
        active = active[keys[active + lag] - keys[active] <= 1]
        if len(active) == 0:
            return
        yield order[active], order[active + lag]
