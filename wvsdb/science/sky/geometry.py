"""Separations, neighbours and names. Working on vectors leaves no special case at RA 0 or the poles."""

import math
from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from wvsdb.science.arrays import Floats, Ints

ARCSEC_PER_RAD = 180 * 3600 / math.pi
_AXIS_BITS = 20
_SMALLEST_CUBE_ARCSEC = 0.5  # the sphere's diameter in cubes must fit _AXIS_BITS
_COLUMN_STEPS = [(x << 2 * _AXIS_BITS) + (y << _AXIS_BITS) for x in (-1, 0, 1) for y in (-1, 0, 1)]


def vectors_arcsec(ra_deg: ArrayLike, dec_deg: ArrayLike) -> Floats:
    """Points (last axis x, y, z) on a sphere of such a size that short distances are in arcsec."""
    ra, dec = np.radians(ra_deg), np.radians(dec_deg)
    from_axis = ARCSEC_PER_RAD * np.cos(dec)
    axes = np.broadcast_arrays(from_axis * np.cos(ra), from_axis * np.sin(ra), ARCSEC_PER_RAD * np.sin(dec))
    return np.stack(axes, axis=-1)


def squared_length(vectors: Floats) -> Floats:
    squares: Floats = np.einsum("...i,...i->...", vectors, vectors)
    return squares


def separation_arcsec(ra1: ArrayLike, dec1: ArrayLike, ra2: ArrayLike, dec2: ArrayLike) -> Floats:
    """The angle between positions given in degrees, which broadcast. Accurate at any size."""
    one, other = vectors_arcsec(ra1, dec1), vectors_arcsec(ra2, dec2)
    half_angle = np.arctan2(np.sqrt(squared_length(one - other)), np.sqrt(squared_length(one + other)))
    angle: Floats = 2 * ARCSEC_PER_RAD * half_angle
    return angle


def pairs_within(ra: ArrayLike, dec: ArrayLike, radius_arcsec: float) -> tuple[Ints, Ints]:
    """Indices i < j of every two positions (degrees) within the radius. A NaN position has no pair."""
    return close_pairs(vectors_arcsec(ra, dec), _chord_arcsec(radius_arcsec))


def matches_within(
    ra1: ArrayLike, dec1: ArrayLike, ra2: ArrayLike, dec2: ArrayLike, radius_arcsec: float
) -> tuple[Ints, Ints]:
    """Indices into the first and the second list of every match within the radius."""
    return close_matches(vectors_arcsec(ra1, dec1), vectors_arcsec(ra2, dec2), _chord_arcsec(radius_arcsec))


def close_pairs(points: Floats, distance_arcsec: float) -> tuple[Ints, Ints]:
    """`pairs_within` for the result of `vectors_arcsec`."""
    side_arcsec = max(distance_arcsec, _SMALLEST_CUBE_ARCSEC)
    rows, keys = _sorted_by_cube(points, side_arcsec)
    # Each point looks only at those after it in the order of the cubes.
    spans = [(np.arange(1, len(keys) + 1), keys.searchsorted(keys + 2))]
    spans += [_column(keys, keys + step) for step in _COLUMN_STEPS if step > 0]
    first, second = _near(points, rows, points, rows, spans, distance_arcsec)
    return np.minimum(first, second), np.maximum(first, second)


def cube_keys(points: Floats, side_arcsec: float) -> Ints:
    """A number for the cube of a grid that holds each point. Cubes adjacent in z differ by one."""
    cubes = ((points + ARCSEC_PER_RAD) / side_arcsec).astype(np.int64) + 1
    return (cubes[:, 0] << 2 * _AXIS_BITS) | (cubes[:, 1] << _AXIS_BITS) | cubes[:, 2]


def iau_name(ra_deg: float, dec_deg: float) -> str:
    """`Jhhmmss.ss+ddmmss.s`, truncated as the IAU asks."""
    # Rounding far below the last digit keeps 10.1 degrees from being truncated as 10.0999...
    centiseconds = int(round(ra_deg % 360 * 24_000, 5)) % 8_640_000
    deciarcsec = int(round(abs(dec_deg) * 36_000, 5))
    hours = f"{centiseconds // 360_000:02}{centiseconds // 6000 % 60:02}{centiseconds % 6000 / 100:05.2f}"
    degrees = f"{deciarcsec // 36_000:02}{deciarcsec // 600 % 60:02}{deciarcsec % 600 / 10:04.1f}"
    return f"J{hours}{'-' if dec_deg < 0 else '+'}{degrees}"


def _chord_arcsec(radius_arcsec: float) -> float:
    return 2 * ARCSEC_PER_RAD * math.sin(min(radius_arcsec / ARCSEC_PER_RAD, math.pi) / 2)


def close_matches(one: Floats, other: Floats, distance_arcsec: float) -> tuple[Ints, Ints]:
    """`matches_within` for the result of `vectors_arcsec`."""
    side_arcsec = max(distance_arcsec, _SMALLEST_CUBE_ARCSEC)
    rows, keys = _sorted_by_cube(one, side_arcsec)
    other_rows, other_keys = _sorted_by_cube(other, side_arcsec)
    spans = (_column(other_keys, keys + step) for step in _COLUMN_STEPS)
    return _near(one, rows, other, other_rows, spans, distance_arcsec)


def _column(keys: Ints, middles: Ints) -> tuple[Ints, Ints]:
    """Where the three cubes in z about each middle one start and stop among sorted keys."""
    starts = keys.searchsorted(middles - 1)
    stops = starts.copy()
    held = np.flatnonzero(np.append(keys, np.iinfo(np.int64).max)[starts] <= middles + 1)  # most are empty
    stops[held] = keys.searchsorted(middles[held] + 2)
    return starts, stops


def _near(
    one: Floats,
    rows: Ints,
    other: Floats,
    other_rows: Ints,
    spans: Iterable[tuple[Ints, Ints]],
    arcsec: float,
) -> tuple[Ints, Ints]:
    """The close pairs of each of `rows` with its spans of `other_rows`."""
    found = []
    for starts, stops in spans:
        counts = stops - starts
        first = rows.repeat(counts)
        second = other_rows[np.arange(len(first)) + (stops - counts.cumsum()).repeat(counts)]
        near = squared_length(one.take(first, 0) - other.take(second, 0)) <= arcsec**2
        found.append((first[near], second[near]))
    return np.concatenate([pair[0] for pair in found]), np.concatenate([pair[1] for pair in found])


def _sorted_by_cube(points: Floats, side_arcsec: float) -> tuple[Ints, Ints]:
    rows = np.flatnonzero(np.isfinite(points[:, 0]))
    keys = cube_keys(points.take(rows, 0), side_arcsec)
    order = keys.argsort()
    return rows[order], keys[order]
